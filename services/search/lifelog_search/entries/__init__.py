"""Entries in and out of the log, one at a time."""
