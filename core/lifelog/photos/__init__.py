"""Photo files: decoding, capture time and unusable frames."""
