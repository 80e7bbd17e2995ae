"""What two or more Lifelog services share, and the public Python client."""
