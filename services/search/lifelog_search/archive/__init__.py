"""A whole log, out and in."""
