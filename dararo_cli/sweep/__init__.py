"""Plan and execute many trials."""
