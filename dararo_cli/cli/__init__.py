"""The terminal: one short file a command. The only layer that prints."""
