"""Training through wrong labels, as a scikit-learn classifier."""

import math
from collections.abc import Callable
from numbers import Integral
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import sparse
from sklearn.base import BaseEstimator, ClassifierMixin, MetaEstimatorMixin
from sklearn.model_selection import check_cv
from sklearn.utils import Tags, check_random_state, column_or_1d, get_tags, indexable
from sklearn.utils.metaestimators import available_if
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import _check_sample_weight, check_is_fitted, validate_data

from dararo_cli.arrays import Floats, Ints, Matrix
from dararo_cli.errors import InputError
from dararo_cli.estimators.rockafellian_learners import EstimatorLearner, Judges, LogisticLearner
from dararo_cli.rockafellian.logistic import CS
from dararo_cli.rockafellian.loop import Reweighting, alternate
from dararo_cli.selection.folds import Folds


def _learner_has(method: str) -> Callable[["RockafellianClassifier"], bool]:
    return lambda self: self.estimator is None or hasattr(getattr(self, "estimator_", self.estimator), method)


class RockafellianClassifier(ClassifierMixin, MetaEstimatorMixin, BaseEstimator):
    """Fit a classifier while moving weight off the rows whose labels look wrong.

    Each round trains on the weights, takes every row's loss from a model that did not see it, and reweights. Each
    class keeps its total weight, so a rare one is never mistaken for noise.

    Parameters
    ----------
    estimator : any classifier whose `fit` takes `sample_weight`, or a pipeline that ends in one. None is logistic
        regression. Around RobustLogisticRegression, a row's loss is its attacked, worst-case one.
    theta, penalty : the price of moving weight, as in `reweight`. The lower theta, the more moves.
    mu : the share of each reweighting step that is taken.
    rounds : how often the model is trained. 1 reweights nothing.
    freed : "class", "kept" or "least": where weight taken from a row goes. Only "class" protects rare classes.
    cv : the folds that judge the rows: a count, a splitter or a list of splits. None judges rows by the model that was
        trained on them, which is quicker, but blind to labels that the model memorises.
    Cs : for the default learner, the inverse strengths to cross-validate, or just one. C is their geometric mean,
        weighted towards those of best accuracy. Without folds it is the middle one.
    random_state : shuffles the folds.

    Attributes
    ----------
    weights_ : each row's final weight. They sum to the same as `sample_weight`: an untouched row has 1.
    suspicion_ : each row's final loss. The higher, the more likely its label is wrong.
    suggested_ : the label that the row's judge finds most likely.
    history_ : the weights of every round, rounds by rows.
    estimator_, classes_ : the model trained on `weights_`, and its classes.
    """

    def __init__(
        self,
        estimator: Any = None,
        *,
        theta: float = 0.4,
        penalty: str = "l1",
        mu: float = 0.5,
        rounds: int = 5,
        freed: str = "class",
        cv: Any = 5,
        Cs: ArrayLike = CS,
        random_state: Any = 0,
    ) -> None:
        self.estimator = estimator
        self.theta = theta
        self.penalty = penalty
        self.mu = mu
        self.rounds = rounds
        self.freed = freed
        self.cv = cv
        self.Cs = Cs
        self.random_state = random_state

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        if self.estimator is not None:
            inner = get_tags(self.estimator)
            tags.input_tags.sparse, tags.input_tags.allow_nan = inner.input_tags.sparse, inner.input_tags.allow_nan
            tags.classifier_tags.multi_class = getattr(inner.classifier_tags, "multi_class", True)
        return tags

    def fit(self, X: Matrix, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        plan = Reweighting(self.theta, self.mu, self.rounds, self.penalty, self.freed)
        X, labels = self._read(X, y)
        check_classification_targets(labels)
        self.classes_, positions = np.unique(labels, return_inverse=True)
        given = _check_sample_weight(sample_weight, labels, dtype=np.float64, ensure_non_negative=True)
        if np.count_nonzero(np.bincount(positions, given)) < 2:
            raise InputError("the rows that have weight are all of one class, and a classifier needs two classes")
        splits = self._splits(X, positions, given)
        judges = Judges.of(splits, len(labels))
        learner: LogisticLearner | EstimatorLearner
        if self.estimator is None:
            Cs = self._strengths()
            learner = LogisticLearner(X, positions, self.classes_, given, judges, Cs[len(Cs) // 2])
            if splits and len(Cs) > 1:
                learner.tune(Cs, plan)
        else:
            learner = EstimatorLearner(self.estimator, X, positions, self.classes_, given, judges)
        rounds = list(alternate(learner, given, positions, plan))
        self.history_ = np.array([done.weights for done in rounds])
        self.weights_, self.suspicion_ = self.history_[-1], rounds[-1].losses
        self.suggested_ = self.classes_[learner.verdicts.argmax(axis=1)]
        self.estimator_ = learner.final(self.weights_)
        return self

    def predict(self, X: Matrix) -> NDArray[Any]:
        return self._apply("predict", X)

    @available_if(_learner_has("predict_proba"))
    def predict_proba(self, X: Matrix) -> Floats:
        return self._apply("predict_proba", X)

    @available_if(_learner_has("decision_function"))
    def decision_function(self, X: Matrix) -> Floats:
        return self._apply("decision_function", X)

    def _apply(self, method: str, X: Matrix) -> Any:
        check_is_fitted(self)
        if self.estimator is None:
            X = validate_data(self, X, reset=False, accept_sparse="csr", dtype=np.float64)
        return getattr(self.estimator_, method)(X)

    def _read(self, X: Matrix, y: ArrayLike) -> tuple[Matrix, NDArray[Any]]:
        if self.estimator is None:
            X, y = validate_data(self, X, y, accept_sparse="csr", dtype=np.float64)
            return sparse.csr_array(X) if sparse.issparse(X) else X, np.asarray(y)
        # The user's estimator checks the rows, which may be text or a mixed frame.
        labels = validate_data(self, y=y)
        validate_data(self, X, labels, skip_check_array=True)
        return indexable(X, labels)[0], column_or_1d(labels)

    def _splits(self, X: Matrix, y: Ints, given: Floats) -> list[tuple[Ints, Ints]]:
        if self.cv is None:
            return []
        if not isinstance(self.cv, Integral):
            return list(check_cv(self.cv, y, classifier=True).split(X, y))
        if np.count_nonzero(np.bincount(y[given > 0]) > 1) < 2:
            return []  # too few rows to hold any out
        return Folds(int(self.cv)).split(y, given, check_random_state(self.random_state).randint(2**31))

    def _strengths(self) -> list[float]:
        Cs = np.ravel(self.Cs).astype(float).tolist()
        if not Cs or not all(0 < C < math.inf for C in Cs):
            raise InputError(f"C must be finite and above 0, not {Cs}")
        return sorted(Cs)
