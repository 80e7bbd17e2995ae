"""The gRPC shell that every service runs in, and the clients of the stages."""
