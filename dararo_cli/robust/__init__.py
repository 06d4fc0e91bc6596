"""Robust linear classification over one Wasserstein ball or the intersection of two."""
