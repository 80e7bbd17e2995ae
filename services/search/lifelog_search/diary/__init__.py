"""A day as events, and where the time went."""
