"""The embedded index: one file, one process."""
