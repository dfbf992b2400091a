"""Built-in datasets from the papers."""
