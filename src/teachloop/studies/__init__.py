"""Studies and courses."""
