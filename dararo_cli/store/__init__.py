"""Trial identity, records and model files."""
