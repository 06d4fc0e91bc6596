"""The paper's fully connected network."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np
import torch
from scipy import sparse

from dararo_cli.arrays import Ints, Matrix
from dararo_cli.neural.learner import best_device
from dararo_cli.neural.perceptron import Perceptron

_BLOCK = 512


class DenseNet:
    """ReLU layers from Glorot's start, trained by plain SGD, on inputs standardised by one mean and deviation."""

    def __init__(self, X: Matrix, classes: int, hidden: Sequence[int], bias: bool) -> None:
        self._mean = float(X.mean())
        self._deviation = float(np.sqrt(max((X**2).mean() - self._mean**2, 0))) or 1.0
        self._layers = [torch.nn.Linear(*sizes, bias=bias) for sizes in pairwise([X.shape[1], *hidden, classes])]
        for layer in self._layers:
            torch.nn.init.xavier_uniform_(layer.weight)
        stack = [part for layer in self._layers for part in (torch.nn.ReLU(inplace=True), layer)][1:]
        self._device = best_device()
        self.module: torch.nn.Module = torch.nn.Sequential(*stack).to(self._device)

    def optimiser(self, step: float, batch: int, rows: int) -> torch.optim.Optimizer:
        """The step applies to Σ qᵢ·lossᵢ over a batch, where q sums to 1 over all rows, as in the authors' code."""
        return torch.optim.SGD(self.module.parameters(), step * batch / rows, foreach=True)

    def prepare(self, X: Matrix) -> Matrix:
        return X.astype(np.float32) if sparse.issparse(X) else self._standardised(X)

    def blocks(self, prepared: Matrix) -> list[Ints]:
        return np.split(np.arange(prepared.shape[0]), range(_BLOCK, prepared.shape[0], _BLOCK))

    def logits(self, batch: Matrix) -> torch.Tensor:
        rows = self._standardised(batch.toarray()) if sparse.issparse(batch) else batch
        return self.module(torch.from_numpy(rows).to(self._device))

    def export(self) -> Perceptron:
        """The standardisation moves into the first layer."""
        layers = []
        for layer in self._layers:
            biases = torch.zeros(layer.out_features) if layer.bias is None else layer.bias
            layers.append((layer.weight.numpy(force=True).T.copy(), biases.numpy(force=True).copy()))
        weights = layers[0][0] / self._deviation
        return Perceptron([(weights, layers[0][1] - self._mean * weights.sum(axis=0)), *layers[1:]])

    def _standardised(self, X: Matrix) -> Matrix:
        rows = np.subtract(X, self._mean, dtype=np.float32, order="C")
        rows /= self._deviation
        return rows
