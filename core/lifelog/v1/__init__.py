"""Stubs generated from protos/lifelog/v1 by `make protos`."""
