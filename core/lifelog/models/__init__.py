"""Networks, their weights, and the bundles that carry them to the services."""
