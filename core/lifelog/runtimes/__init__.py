"""What runs a network, apart from what the network does."""
