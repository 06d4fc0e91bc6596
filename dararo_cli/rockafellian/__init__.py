"""Rockafellian relaxation."""
