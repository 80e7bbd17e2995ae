"""Feature maps to concepts, with scores and boxes."""
