"""Feature maps and tags to a sentence."""
