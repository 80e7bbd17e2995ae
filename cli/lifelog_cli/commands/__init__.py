"""One module a command, or a group of them. Each imports what is slow only when it runs."""
