from dataclasses import replace

import numpy as np
import pytest

from dararo_cli.attack import Attack
from dararo_cli.losses import LOSSES, Loss
from dararo_cli.robust.problem import Problem
from dararo_cli.robust.solve import solve
from tests.robust.problems import assert_same_optimum, rows, two_balls


@pytest.mark.parametrize("name", LOSSES)
def test_the_three_forms_of_a_loss_agree(name):
    loss, t = LOSSES[name], np.linspace(-30, 30, 241) + 0.01
    tangents = [loss.offset(loss.slope(each)) + loss.slope(each) * each for each in t]
    np.testing.assert_allclose(loss(t), tangents, atol=1e-12)
    above, (_, slopes, curvatures), below = (loss.pieces(t + step) for step in (1e-5, 0, -1e-5))
    np.testing.assert_allclose((above[0] - below[0]) / 2e-5, slopes, atol=1e-8)
    np.testing.assert_allclose((above[1] - below[1]) / 2e-5, curvatures, atol=1e-8)


def smooth_hinge_pieces(t):
    slope = np.clip(t + 1, 0, 1)
    return (slope * (t + 1) - slope**2 / 2)[None], slope[None], 1.0 * (slope * (1 - slope) > 0)[None]


def smooth_hinge_slope(t):
    return min(max(t + 1, 0.0), 1.0)


def smooth_hinge_offset(theta):
    return theta - theta**2 / 2


def test_a_third_loss_needs_only_its_entry(monkeypatch):
    entry = Loss(
        smooth_hinge_pieces, smooth_hinge_slope, smooth_hinge_offset, lambda cp, t: cp.huber(cp.pos(t + 1)) / 2
    )
    monkeypatch.setitem(LOSSES, "smooth-hinge", entry)
    one = Problem(rows(0), Attack("l2", 0.1), 0.03, 1.0, loss="smooth-hinge")
    assert_same_optimum(solve(one), solve(one, "clarabel"))
    two = two_balls(0, share=0.1, loss="smooth-hinge", relaxation="affine")
    affine = solve(two)
    assert_same_optimum(affine, solve(two, "clarabel"))
    assert solve(replace(two, relaxation="exact")).objective <= affine.objective + 1e-4
