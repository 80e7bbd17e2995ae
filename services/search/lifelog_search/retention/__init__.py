"""Which pixels stay, which go, and what the wearer asked to have forgotten."""
