"""The review of one model on test rows, for whoever signs it off."""
