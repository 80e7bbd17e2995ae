"""Data loading, training and scoring."""
