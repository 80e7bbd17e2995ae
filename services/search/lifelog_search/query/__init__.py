"""From what an app asks to the entries that answer it."""
