"""Summaries, tables and figures of stored results. Never trains."""
