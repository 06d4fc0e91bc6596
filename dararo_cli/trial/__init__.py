"""The one pipeline that all commands share."""
