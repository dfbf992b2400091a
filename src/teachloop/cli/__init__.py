"""The `teachloop` command."""
