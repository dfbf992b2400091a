"""Talks to a teachloop server."""
