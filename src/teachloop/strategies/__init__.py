"""Ways to choose the next example."""
