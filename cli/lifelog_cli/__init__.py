"""The `lifelog` command."""
