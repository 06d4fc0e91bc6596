"""One module for each written form of a report."""
