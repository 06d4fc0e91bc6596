"""Cross-validation of a robust method: the one search behind the command, the sweeps and the estimator."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import groupby

from dararo_cli.attack import Attack
from dararo_cli.linear import LinearModel
from dararo_cli.robust.problem import Problem
from dararo_cli.robust.solution import Solution
from dararo_cli.selection.candidate import Candidate, Problems
from dararo_cli.selection.grids import candidates
from dararo_cli.selection.rows import Fold, Rows
from dararo_cli.selection.settings import Settings
from dararo_cli.selection.validation import Validation, validate


@dataclass(frozen=True, eq=False)
class Choice:
    """The chosen candidate, fitted to all the rows. The models of `validation` are those of `grid`, in order."""

    candidate: Candidate
    problem: Problem
    solution: Solution
    grid: list[Candidate]
    validation: Validation | None


def choose(
    settings: Settings,
    attack: Attack,
    rows: Rows,
    aux: Rows | None,
    folds: Callable[[], Iterator[Fold]],
    always_validate: bool = False,
) -> Choice:
    """Pick the hyperparameters that `settings` leaves open, and fit all the rows with them."""
    from dararo_cli.robust.solve import solve

    problems = Problems(rows, aux, attack, settings)
    grid = candidates(settings, rows)
    # If no given radii meet, the solver explains which would.
    grid = [candidate for candidate in grid if not _shortfall(problems, candidate)] or grid[-1:]
    validation = None
    if len(grid) > 1 or (always_validate and not _shortfall(problems, grid[0])):
        validation = validate(folds(), lambda fold: _fit_all(grid, fold, attack, settings), attack)
        validation = replace(validation, score=settings.score, loss=settings.loss, class_weight=settings.class_weight)
    candidate = grid[validation.best() if validation else 0]
    problem = problems.pose(candidate)
    return Choice(candidate, problem, solve(problem, settings.solver, settings.tol), grid, validation)


def _fit_all(grid: Sequence[Candidate], fold: Fold, attack: Attack, settings: Settings) -> Iterator[LinearModel]:
    from dararo_cli.robust.solve import solve_path

    problems = Problems(fold.train, fold.aux, attack, settings)
    for _, run in groupby(grid, lambda candidate: (candidate.aux_weight, candidate.two_balls)):
        posed = [_meeting(problems, candidate) for candidate in run]
        yield from (solution.model for solution in solve_path(posed, settings.solver, settings.tol))


def _shortfall(problems: Problems, candidate: Candidate) -> float:
    """How far fixed radii are from meeting, where the relaxation needs them to."""
    if not candidate.two_balls or problems.settings.relaxation == "static":
        return 0.0
    distance = problems.distance(candidate.kappa)
    return max(distance - sum(candidate.radii(distance)), 0.0)


def _meeting(problems: Problems, candidate: Candidate) -> Problem:
    """A fold has its own W, so radii that meet on all the rows may need widening there."""
    problem = problems.pose(candidate)
    if shortfall := _shortfall(problems, candidate):
        extra = shortfall / 2 + 1e-3 * problems.distance(candidate.kappa)
        return replace(problem, epsilon=problem.epsilon + extra, aux_epsilon=problem.aux_epsilon + extra)
    return problem
