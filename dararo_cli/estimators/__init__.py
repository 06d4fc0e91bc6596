"""scikit-learn classes."""
