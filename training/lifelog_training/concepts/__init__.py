"""The tagger's vocabulary: which things have a name in it, and why."""
