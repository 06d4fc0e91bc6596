"""One cell of an experiment, with every setting resolved."""

import re
from dataclasses import dataclass, replace
from importlib import import_module
from inspect import signature
from pathlib import Path
from typing import Any

from pydantic import TypeAdapter, ValidationError

from dararo_cli.attack import Attack
from dararo_cli.data.corrupt import Corruption
from dararo_cli.data.source import DataSource
from dararo_cli.errors import InputError, unknown_name
from dararo_cli.trial.methods.table import find_method, setting_names
from dararo_cli.trial.methods.user_method import UserMethod
from dararo_cli.trial.spec.keys import Auxiliary, BadKey, MethodEntry, Spec, Split
from dararo_cli.trial.spec.yaml_text import guess_types
from dararo_cli.trial.task import Method
from dararo_cli.trial.threat import Stated, Threat

STUDIES = {"worked-examples": "dararo_cli.trial.worked_examples"}


@dataclass(frozen=True)
class Setup:
    """One method on one data set, trained for `attack` and tested under each of `tests`.

    reserved: a column and a value. Those rows are auxiliary, so no method trains or is tested on them.
    """

    source: DataSource
    multiclass: bool
    split: Split
    reserved: tuple[str, str] | None
    corruption: Corruption
    weights: str | None
    seed: int
    method_name: str
    method: Method
    attack: Stated
    tests: tuple[Stated, ...]
    auxiliary: Auxiliary
    scale: str | None
    folds: int


@dataclass(frozen=True)
class Study:
    """A computation that needs no data: the function `run` of a module in STUDIES."""

    name: str
    settings: dict[str, Any]
    tests = (Attack(),)

    def run(self) -> dict[str, Any]:
        return import_module(STUDIES[self.name]).run(**self.settings)


Labelled = tuple[dict[str, Any], Setup | Study]


class Resolver:
    """Turns the spec at each point of the axes into setups. It checks each distinct method once."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.methods: dict[str, Method] = {}

    def setups(self, spec: Spec, axes: dict[str, Any]) -> list[Labelled]:
        if spec.study:
            return [({"dataset": spec.study, "attack": "none", **axes, "method": "study"}, _study(spec))]
        methods = [self._method(spec, place) for place in range(len(spec.methods))]
        _check_settings(spec)
        if len(set(map(str, spec.test_attacks))) < len(set(map(_usual, spec.test_attacks))):
            raise BadKey("two of them have the same name", "test_attacks")
        labelled: list[Labelled] = []
        for given in spec.data:
            for attack in spec.attacks:
                row = {"dataset": given.title, "attack": str(attack)}
                row |= {"trained_for": str(attack)} if spec.test_attacks else {}
                for place, entry in enumerate(spec.methods):
                    setup = _setup(spec, given, attack, methods, place)
                    name = entry.name or re.split("[:.]", setup.method_name)[-1]
                    labelled.append((row | axes | {"method": name}, setup))
        return labelled

    def _method(self, spec: Spec, place: int) -> Method:
        entry = spec.methods[place]
        own = {**(entry.model_extra or {}), **entry.params}
        key = repr([entry.method, guess_types(own), entry.grid, spec.settings])
        try:
            if both := own.keys() & entry.grid.keys():
                raise InputError(f"{min(both)} is both fixed and in the grid")
            if key not in self.methods and _is_import_path(entry):
                self.methods[key] = UserMethod.find(
                    entry.method, self.folder, guess_types(own), guess_types(entry.grid)
                )
            elif key not in self.methods:
                name = _built_in(entry)
                shared = {setting: value for setting, value in spec.settings.items() if setting in setting_names(name)}
                self.methods[key] = find_method(name, shared | own | entry.grid, self.folder)
        except InputError as error:
            raise BadKey(error, "methods", place) from error
        return self.methods[key]


def _is_import_path(entry: MethodEntry) -> bool:
    return ":" in entry.method or "." in entry.method


def _built_in(entry: MethodEntry) -> str:
    return entry.method.strip().lower().replace("_", "-")


def _check_settings(spec: Spec) -> None:
    built_in = [_built_in(entry) for entry in spec.methods if not _is_import_path(entry)]
    known = dict.fromkeys(setting for name in built_in for setting in setting_names(name))
    for key in spec.settings:
        if key not in known:
            hint = unknown_name("setting", key, [*known, *Spec.model_fields])
            raise BadKey(f"no built-in method of this spec has it: {hint}", "settings", key)


def _setup(spec: Spec, source: DataSource, attack: Stated, methods: list[Method], place: int) -> Setup:
    entry, method, shared = spec.methods[place], methods[place], spec.auxiliary
    if source.entry == "artificial" and source.aux_rows and not shared.column:
        reserved: tuple[str, str] | None = "origin", "auxiliary"
        shared = shared if shared.given else Auxiliary(column="origin", value="auxiliary", rows=shared.rows)
    else:
        reserved = (shared.column, shared.value) if shared.column and shared.value is not None else None
    auxiliary = entry.auxiliary or shared
    if auxiliary.column and (auxiliary.column, auxiliary.value) != reserved:
        raise BadKey("rows picked by a column leave every method's data, so pick them at the top", "methods", place)
    if auxiliary.path and replace(auxiliary.path, name=source.name) == source:
        raise BadKey("it is the data set itself, so the test rows would be trained on", "auxiliary")
    if method.needs_aux and not auxiliary.given:
        raise BadKey(f"{entry.method} needs auxiliary rows: add `auxiliary: copula`, or name a file", "methods", place)

    aside = [*source.aside, spec.split.time, spec.split.group, spec.weights, spec.auxiliary.column]
    # All the methods of a row must see the same classes. Users' own methods go along with the others.
    multiclass = all(each.multiclass for each in methods)
    return Setup(
        source=replace(source, aside=tuple(dict.fromkeys(filter(None, aside)))),
        multiclass=multiclass and not (source.entry and all(map(_is_import_path, spec.methods))),
        split=spec.split,
        reserved=reserved,
        corruption=spec.corrupt if spec.corrupt.share else Corruption(),
        weights=spec.weights,
        seed=spec.seed,
        method_name=entry.method if _is_import_path(entry) else _built_in(entry),
        method=method,
        attack=_usual(entry.attack or attack),
        tests=tuple(dict.fromkeys(map(_usual, spec.test_attacks or [attack]))),
        auxiliary=auxiliary if method.uses_aux else Auxiliary(),
        scale=spec.scale,
        folds=entry.folds or spec.folds,
    )


def _usual(attack: Stated) -> Stated:
    return attack if attack.alpha or isinstance(attack, Threat) else Attack()


def _study(spec: Spec) -> Study:
    if spec.study not in STUDIES:
        raise BadKey(unknown_name("study", spec.study, STUDIES), "study")
    parameters = signature(import_module(STUDIES[spec.study]).run, eval_str=True).parameters
    settings = {name: given.default for name, given in parameters.items() if given.default is not given.empty}
    for name in dict.fromkeys([*spec.settings, *parameters]):
        if name not in parameters:
            raise BadKey(unknown_name("setting", name, parameters), "settings", name)
        try:
            value = spec.settings[name] if name in spec.settings else settings[name]
            settings[name] = TypeAdapter(parameters[name].annotation).validate_python(value)
        except KeyError:
            raise BadKey(f"this study needs the setting {name}", "settings") from None
        except ValidationError as error:
            raise BadKey(error.errors()[0]["msg"], "settings", name) from None
    return Study(spec.study, settings)
