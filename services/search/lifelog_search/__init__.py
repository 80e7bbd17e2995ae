"""The index and the photo store, and all that reads or writes them."""
