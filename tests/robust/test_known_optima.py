import json

import pytest

from dararo_cli.attack import Attack
from dararo_cli.robust.problem import Problem, Sample
from dararo_cli.robust.solve import solve


@pytest.mark.parametrize("solver", ["native", "clarabel"])
def test_every_reference_case(shared, solver):
    reference = json.loads((shared / "cases" / "known-optima.json").read_text())
    data, checked = reference["data"], 0
    for case in reference["cases"]:
        params = dict(case["params"])
        if solver == "clarabel" and params.get("relaxation") == "exact" and params.get("loss") != "hinge":
            continue
        attack, metric = Attack(params.pop("attack_norm"), params.pop("alpha")), params.pop("metric_norm")
        aux = Sample.of(data["X_aux"], data["y_aux"]) if "aux_epsilon" in params else None
        solution = solve(
            Problem(Sample.of(data["X"], data["y"]), attack, metric=metric, aux=aux, **params), solver, 1e-6
        )
        assert solution.objective == pytest.approx(case["objective"], abs=case["tolerance"]), case
        assert solution.distance == pytest.approx(case.get("wasserstein"))
        checked += 1
    assert checked == {"native": 28, "clarabel": 24}[solver]
