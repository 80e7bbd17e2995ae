"""Photos to feature maps, and photos and queries to vectors in one space."""
