"""Bounds on the optimum that hold whatever produced the point, so that no solver is taken on trust."""
