"""Our own solver: an interior-point method on smooth cuts, with no exponential cones."""
