"""The code behind a user's own method: a snapshot that can travel to any worker, and its fingerprint."""

import ast
import hashlib
import sys
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from importlib import import_module, metadata
from importlib.abc import MetaPathFinder, SourceLoader
from importlib.machinery import ModuleSpec, PathFinder
from importlib.util import find_spec, resolve_name, spec_from_file_location
from pathlib import Path
from typing import Any

from dararo_cli.errors import InputError, unknown_name


@dataclass
class _Source(SourceLoader):
    path: str
    text: bytes

    def get_filename(self, fullname: str | None = None) -> str:
        return self.path

    def get_data(self, path: str) -> bytes:
        return self.text if path == self.path else Path(path).read_bytes()


class _Snapshots(MetaPathFinder):
    """Imports the user's modules as they were when the sweep was planned, whatever is on this machine's disk."""

    def __init__(self) -> None:
        self.sources: dict[str, _Source] = {}

    def find_spec(self, fullname: str, path: Sequence[str] | None, target: Any = None) -> ModuleSpec | None:
        source = self.sources.get(fullname)
        return spec_from_file_location(fullname, source.path, loader=source) if source else None

    def serve(self, sources: dict[str, _Source]) -> None:
        if any(self.sources.get(name, source) != source for name, source in sources.items()):
            for name in self.sources:
                sys.modules.pop(name, None)
        self.sources |= sources
        if self not in sys.meta_path:
            sys.meta_path.insert(0, self)


_SNAPSHOTS = _Snapshots()


@dataclass(frozen=True)
class UserCode:
    """A class or function named as `module:name`, with the source of every uninstalled module that it imports."""

    module: str
    name: str
    sources: dict[str, _Source]
    fingerprint: str

    def load(self) -> Any:
        _SNAPSHOTS.serve(self.sources)
        try:
            module = import_module(self.module)
        except Exception as error:
            raise InputError(f"importing {self.module} failed: {type(error).__name__}: {error}") from error
        if not hasattr(module, self.name):
            raise unknown_name(f"class in {self.module}", self.name, (n for n in dir(module) if n[0] != "_"))
        return getattr(module, self.name)


def snapshot(import_path: str, folder: Path) -> UserCode:
    """Read `module:name` or `module.name` without running it. Modules are looked for in `folder` first.

    The fingerprint covers the user's statements that the name can reach, and the versions of the installed packages
    that they import. So comments, layout and other definitions in the same file do not count.
    """
    module, _, name = import_path.rpartition(":" if ":" in import_path else ".")
    module = module.removesuffix(".py").replace("/", ".")
    if not all(part.isidentifier() for part in [*module.split("."), name]):
        raise InputError(f"write the import path {import_path!r} as module:Class")
    if _locate(module.partition(".")[0], folder) is None:
        raise InputError(f"no module {module!r} is installed or lies in {folder}")

    sources: dict[str, _Source] = {}
    bodies: dict[str, list[ast.stmt]] = {}
    versions: set[str] = set()
    waiting, seen = list(_with_parents(module)), set()
    while waiting:
        current = waiting.pop()
        if current in seen or current.partition(".")[0] in {*sys.stdlib_module_names, "dararo_cli"}:
            continue
        seen.add(current)
        if (found := _locate(current, folder)) is None:
            continue
        path = Path(found.origin or Path(next(iter(found.submodule_search_locations or ".")), "__init__.py"))
        if {"site-packages", "dist-packages"} & set(path.parts):
            versions |= _versions(current.partition(".")[0])
        elif path.suffix != ".py":
            versions.add(hashlib.sha256(path.read_bytes()).hexdigest())
        else:
            sources[current] = _Source(str(path), path.read_bytes() if found.origin else b"")
            try:
                bodies[current] = ast.parse(sources[current].text, path).body
            except SyntaxError as error:
                raise InputError(f"{path}, line {error.lineno}: {error.msg}") from None
            package = current if found.submodule_search_locations else current.rpartition(".")[0]
            waiting += _imports(bodies[current], package)
    text = "\n".join([*_reachable(bodies, name), *sorted(versions)])
    return UserCode(module, name, sources, hashlib.sha256(text.encode()).hexdigest())


def _with_parents(module: str) -> Iterator[str]:
    while module:
        yield module
        module = module.rpartition(".")[0]


def _locate(module: str, folder: Path) -> ModuleSpec | None:
    parent = module.rpartition(".")[0]
    if parent:
        package = _locate(parent, folder)
        places = package and package.submodule_search_locations
        return PathFinder.find_spec(module.rpartition(".")[2], list(places)) if places else None
    PathFinder.invalidate_caches()
    found = PathFinder.find_spec(module, [str(folder.absolute()), *sys.path])
    return found or (None if module in _SNAPSHOTS.sources else find_spec(module))


def _imports(body: list[ast.stmt], package: str) -> Iterator[str]:
    for node in ast.walk(ast.Module(body, [])):
        if isinstance(node, ast.Import):
            yield from (parent for alias in node.names for parent in _with_parents(alias.name))
        elif isinstance(node, ast.ImportFrom) and (package or not node.level):
            base = resolve_name("." * node.level + (node.module or ""), package)
            yield from (parent for alias in node.names for parent in _with_parents(f"{base}.{alias.name}"))


def _reachable(bodies: dict[str, list[ast.stmt]], root: str) -> list[str]:
    """Every statement but imports that nothing uses and definitions that nothing mentions, even inside a string."""
    mentioned, kept = {root}, []
    waiting = [(module, statement) for module in sorted(bodies) for statement in bodies[module]]
    while reached := [item for item in waiting if _is_reached(item[1], mentioned)]:
        waiting = [item for item in waiting if not _is_reached(item[1], mentioned)]
        for module, statement in reached:
            kept.append(f"{module}: {ast.unparse(statement)}")
            mentioned |= {
                value for node in ast.walk(statement) for _, value in ast.iter_fields(node) if isinstance(value, str)
            }
    return kept


def _is_reached(statement: ast.stmt, mentioned: set[str]) -> bool:
    if isinstance(statement, ast.ClassDef | ast.FunctionDef):
        # A decorator may register the definition somewhere, which reaches it without its name.
        registered = any("dataclass" not in ast.unparse(decorator) for decorator in statement.decorator_list)
        return registered or statement.name in mentioned
    if isinstance(statement, ast.ImportFrom):
        return any(alias.name == "*" or (alias.asname or alias.name) in mentioned for alias in statement.names)
    return True


@cache
def _versions(package: str) -> set[str]:
    return {f"{name} {metadata.version(name)}" for name in _distributions().get(package, [])}


_distributions = cache(metadata.packages_distributions)
