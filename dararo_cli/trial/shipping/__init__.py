"""What `dararo fit` adds to a trial: a calibrated model that answers in the user's own columns and labels."""
