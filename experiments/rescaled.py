"""A method of mnist-solvers.yaml."""

import math

from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import StandardScaler


def erm() -> Pipeline:
    """The same unpenalised problem, for a solver that scales its columns first. The attack still moves raw pixels."""
    return make_pipeline(StandardScaler(), LogisticRegression(C=math.inf))
