"""Loading the native configuration: depsets/*.toml and `[tool.pins]`."""

import glob
from collections.abc import Iterator, Sequence
from graphlib import CycleError, TopologicalSorter
from pathlib import Path

from engine_pins.findings import Finding, InputError, bad_input, did_you_mean
from engine_pins.formats.entry import normalise
from engine_pins.formats.text import absolute
from engine_pins.formats.toml import load_toml
from engine_pins.workspace.files import Files
from engine_pins.workspace.graph import in_order
from engine_pins.workspace.model import (
    DEFAULT_ENGINES,
    Ignore,
    LockSpec,
    Workspace,
)
from engine_pins.workspace.native_schema import Document
from engine_pins.workspace.native_settings import PATH_LISTS, Depset, Settings


def load_native(files: Files, paths: Sequence[Path]) -> Workspace:
    """Raises one InputError for all the problems of all the files."""
    problems: list[Finding] = []
    documents = list(read_documents(files, paths, problems))
    specs = _specs(files, documents)
    for document in documents:
        problems += sorted(document.problems, key=lambda problem: problem.line or 0)
    try:
        locks = in_order(specs, files.root)
    except InputError as error:
        problems += error.problems
    problems += _outputs_that_are_inputs(specs, documents, files)
    if problems:
        raise InputError(*problems, *_input_problems(specs, files))
    engines: list[str] = []
    ignores = []
    for document in documents:
        engines += map(normalise, document.tables.get("engines", ()))
        for rule in document.tables["ignore"]:
            package = normalise(rule.get("package", "")) or None
            ignores.append(Ignore(rule["code"], rule["reason"], package, rule.get("path")))
    if not any("engines" in document.tables for document in documents):
        engines += DEFAULT_ENGINES
    configs = tuple(document.path for document in documents)
    return Workspace(
        files.root,
        locks,
        configs,
        tuple(dict.fromkeys(engines)),
        tuple(ignores),
        was_searched_for=any(document.tables.get("include") for document in documents),
    )


def read_documents(
    files: Files, paths: Sequence[Path], problems: list[Finding]
) -> Iterator[Document]:
    """These files and the ones that they `include`."""
    queue = list(paths)
    for path in queue:
        try:
            text = files.text(path)
            content, prefix = load_toml(text, path), tuple[str, ...]()
        except InputError as error:
            problems += error.problems
            continue
        if path.name == "pyproject.toml":
            tool, prefix = content.get("tool"), ("tool", "pins")
            content = tool.get("pins", {}) if isinstance(tool, dict) else {}
        document = Document(path, text, content if isinstance(content, dict) else {}, prefix)
        if not isinstance(content, dict):
            document.complain((), "`tool.pins` must be a table")
        for pattern in document.tables.get("include", ()):
            found = sorted(glob.glob(pattern, root_dir=files.root, recursive=True))
            if not found:
                document.complain(("include",), f"`{pattern}` matches no file", containing=pattern)
            queue += [new for name in found if (new := absolute(name, files.root)) not in queue]
        yield document


def _specs(files: Files, documents: list[Document]) -> list[LockSpec]:
    depsets: dict[str, Depset] = {}
    for document in documents:
        for name, table in document.tables["depsets"].items():
            first = depsets.setdefault(name, Depset(name, document, table))
            if first.document is not document:
                message = f"depset `{name}` is also defined in {first.document.path.name}"
                document.complain(("depsets", name), message)
    built: dict[str, dict[str, LockSpec]] = {}
    for depset in _parents_first(depsets):
        built[depset.name] = {}
        for backend, owner in _backends(depset, documents).items():
            below = _layers_below(depset, backend, built)
            if "output" in depset.table and below is not None:
                built[depset.name][backend] = Settings(files, depset, backend, owner).spec(below)
    return [spec for name in depsets for spec in built.get(name, {}).values()]


def _parents_first(depsets: dict[str, Depset]) -> list[Depset]:
    needs: dict[str, list[str]] = {name: [] for name in depsets}
    for depset in depsets.values():
        for key, name in depset.links:
            if name in depsets:
                needs[depset.name].append(name)
            else:
                message, hint = f"no depset is named `{name}`", did_you_mean(name, depsets)
                depset.document.complain((*depset.key, key), message, hint, name)
        if "subset-of" in depset.table and "extends" in depset.table:
            message = f"depset `{depset.name}` can't both extend and be a subset"
            depset.document.complain((*depset.key, "subset-of"), message)
    while True:
        try:
            return [depsets[name] for name in TopologicalSorter(needs).static_order()]
        except CycleError as error:
            cycle = error.args[1][::-1]
            depset = depsets[cycle[0]]
            key = next(key for key, name in depset.links if name == cycle[1])
            message = f"these depsets form a cycle: {' -> '.join(cycle)}"
            depset.document.complain((*depset.key, key), message, containing=cycle[1])
            needs[cycle[0]].remove(cycle[1])


def _backends(depset: Depset, documents: list[Document]) -> dict[str, Document]:
    """Each backend of the depset, with the file that defines it. Its own file comes first."""
    own = depset.document
    if not own.spoilt.isdisjoint([("backends",), (*depset.key, "backends")]):
        return {}
    chosen = {}
    for name in depset.table.get("backends", own.tables["backends"] or ["default"]):
        owners = [item for item in documents if name in item.tables["backends"]]
        if own in owners or (name == "default" and not owners and not own.tables["backends"]):
            chosen[name] = own
        elif len(owners) == 1:
            chosen[name] = owners[0]
        elif owners:
            places = " and ".join(item.path.name for item in owners)
            message = f"backend `{name}` is defined in {places}"
            own.complain((*depset.key, "backends"), message, "rename one, or define it here", name)
        else:
            known = [known for item in documents for known in item.tables["backends"]]
            message, hint = f"no backend is named `{name}`", did_you_mean(name, known)
            own.complain((*depset.key, "backends"), message, hint, name)
    return chosen


def _layers_below(
    depset: Depset, backend: str, built: dict[str, dict[str, LockSpec]]
) -> list[LockSpec] | None:
    below = []
    for key, name in depset.links:
        if backend in built.get(name, {}):
            below.append(built[name][backend])
        elif built.get(name):
            message = f"depset `{name}` has no lock for backend `{backend}`"
            hint = f"give `{depset.name}` a `backends` list from: {', '.join(built[name])}"
            depset.document.complain((*depset.key, key), message, hint, name)
            return None
    return below


def _inputs(spec: LockSpec) -> list[Path]:
    return [path for key in PATH_LISTS for path in getattr(spec, key)]


def _outputs_that_are_inputs(
    specs: list[LockSpec], documents: list[Document], files: Files
) -> list[Finding]:
    read = {path for spec in specs for path in _inputs(spec)} | {item.path for item in documents}
    hint = "to hold one depset to another's lock, use `extends` or `subset-of`"
    problems = []
    for spec in specs:
        if spec.output in read:
            place, message = (
                spec.mentions[spec.output],
                f"{files.name(spec.output)} is an input too",
            )
            problems.append(bad_input(place.path, place.line, message, hint))
    return problems


def _input_problems(specs: list[LockSpec], files: Files) -> tuple[Finding, ...]:
    """Missing files and broken lines. A broken configuration never gets as far as reading them."""
    from engine_pins.workspace.inputs import read_all_inputs

    outputs = {spec.output for spec in specs}
    try:
        read_all_inputs((spec for spec in specs if outputs.isdisjoint(_inputs(spec))), files)
    except InputError as error:
        return error.problems
    return ()
