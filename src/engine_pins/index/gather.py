"""Gathering a lock's view of the indexes from everything that its own tool would read."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from engine_pins.formats.compile_command import CompileCommand, Flag
from engine_pins.formats.entry import normalise
from engine_pins.formats.text import absolute
from engine_pins.index import declared
from engine_pins.index.tools import Native, PipCompile, UvLock, UvPipCompile
from engine_pins.index.urls import as_url
from engine_pins.index.uv_config import Section, read_section
from engine_pins.index.uv_names import effect_of, setting_for, variable_for
from engine_pins.index.view import IndexView, Origin, PackageIndex, Route
from engine_pins.workspace.files import Files
from engine_pins.workspace.index_sources import index_sources
from engine_pins.workspace.model import LockSpec
from engine_pins.workspace.sources.uv_settings import cutoff_timestamp

# The settings that a view has fields for, with whether their flags take a value.
_IN_VIEW = {
    **dict.fromkeys(declared.ROLES, True),
    **dict.fromkeys(("index-strategy", "torch-backend", "only-binary", "no-binary"), True),
    **dict.fromkeys(("exclude-newer", "exclude-newer-package"), True),
    **dict.fromkeys(("no-index", "no-build", "no-build-package", "no-binary-package"), False),
}
_SHORT_FLAGS = {"-i": "--index-url", "-f": "--find-links"}
# A lock's spec stands for these, or uv refuses them outside a project's own file.
_NOT_COPIED = """
    workspace conflicts managed package dependency-groups dev-dependencies cache-keys
    required-version python python-version python-platform system project-environment
    upgrade upgrade-package extra all-extras no-extra group generate-hashes no-strip-extras
    no-strip-markers no-annotate annotation-style no-emit-package emit-index-url emit-find-links
    emit-build-options emit-marker-expression emit-index-annotation
    """
# Variables that name files, with the flags that replace them.
_FILE_VARIABLES = {
    "UV_CONSTRAINT": "--constraints",
    "UV_OVERRIDE": "--overrides",
    "UV_EXCLUDE": "--excludes",
    "UV_BUILD_CONSTRAINT": "--build-constraints",
}
_INPUTS_OF_A_PROJECT = ("constraint-dependencies", "override-dependencies")


def gather_view(spec: LockSpec, files: Files, environ: Mapping[str, str]) -> IndexView:
    flags, arguments = _split(spec.uv_args)
    tool = _tool(spec, CompileCommand(flags=flags), files, environ)
    indexes = _indexes(tool)
    backend = next(tool.settings("torch-backend"), None)
    only_binary = tool.listed("only-binary") + tool.listed("no-build-package")
    if tool.is_set("no-build"):
        only_binary.append(":all:")
    return IndexView(
        indexes=indexes,
        routes=_routes(tool, indexes),
        proxies=tuple(_proxies(tool)),
        no_index=tool.is_set("no-index"),
        strategy=str(tool.value("index-strategy") or "first-index"),
        torch_backend=backend and backend.value,
        torch_backend_origin=backend and backend.origin,
        cutoff=_cutoff(tool),
        package_cutoffs=_package_cutoffs(tool),
        only_binary=tuple(only_binary),
        no_binary=tuple(tool.listed("no-binary") + tool.listed("no-binary-package")),
        insecure_hosts=tuple(tool.listed("trusted-host")),
        certificate=_certificate(tool),
        settings=_other_settings(tool),
        variables=_other_variables(tool),
        arguments=(*_other_arguments(tool, arguments), *_files_of_variables(tool)),
        settings_file=next((it.path for it in tool.config_files if it.is_projects), None),
    )


def _tool(
    spec: LockSpec, own_flags: CompileCommand, files: Files, environ: Mapping[str, str]
) -> UvPipCompile:
    if spec.whole_project:
        return UvLock(spec, CompileCommand(), files, environ)
    command = spec.recipe and spec.recipe.command
    if not command:
        return Native(spec, own_flags, files, environ)
    reader = PipCompile if command.tool == "pip-compile" else UvPipCompile
    return reader(spec, command, files, environ)


def _split(words: Sequence[str]) -> tuple[tuple[Flag, ...], list[str]]:
    """The flags that a view has fields for, and the other words."""
    flags: list[Flag] = []
    others = []
    rest = iter(words)
    for word in rest:
        name, equals, value = word.partition("=")
        name = _SHORT_FLAGS.get(name, name)
        takes_value = _IN_VIEW.get(name[2:]) if name.startswith("--") else None
        if takes_value is None:
            others.append(word)
        elif takes_value and not equals:
            flags.append((name, next(rest, "")))
        else:
            flags.append((name, value or None))
    return tuple(flags), others


def _indexes(tool: UvPipCompile) -> tuple[PackageIndex, ...]:
    indexes = tool.indexes()
    own_lines = tool.own_lines()
    recorded = {line.address for line in own_lines}
    # Where a committed file names an index that the lock doesn't know, that replaces the lock's.
    replaced = {it.role for it in indexes if it.is_committed and it.address not in recorded}
    indexes += [line for line in own_lines if line.role not in replaced]
    return declared.in_order([*indexes, *tool.fallback()])


def _routes(tool: UvPipCompile, indexes: Sequence[PackageIndex]) -> dict[str, Route]:
    routes = _source_routes(tool, indexes) if tool.follows_sources else {}
    origin = Origin(tool.spec.origin.path, committed=True)
    for routed in tool.spec.indexes:
        url = as_url(routed.url, tool.files.root)
        index = PackageIndex(url, "explicit", origin, written=routed.written)
        for package in routed.packages:
            # A source of the same index also knows its name and its other settings.
            if package not in routes or index.url not in (it.url for it in routes[package].indexes):
                routes[package] = Route((index,))
    return routes


def _source_routes(tool: UvPipCompile, indexes: Sequence[PackageIndex]) -> dict[str, Route]:
    if not isinstance(tool, Native) and tool.is_set("no-sources"):
        return {}
    # An index of the same name in the shell takes the place of the project's.
    named = {it.name: it for it in indexes if it.origin and isinstance(it.origin.place, str)}
    routes: dict[str, Route] = {}
    for source in index_sources(tool.spec, tool.files):
        known = dict(named)
        for project in source.projects:
            for index in declared.from_tables(read_section(project.path, tool.files), "index"):
                known.setdefault(index.name, index)
        earlier = routes.get(source.package, Route(()))
        chosen = [*earlier.indexes, *(known[name] for name in source.names if name in known)]
        if chosen:
            route = Route(tuple(dict.fromkeys(chosen)), earlier.partial or source.partial)
            routes[source.package] = route
    return routes


def _proxies(tool: UvPipCompile) -> Iterator[PackageIndex]:
    origin = Origin("UV_PROXY_INDEX")
    words = tool.environ.get("UV_PROXY_INDEX", "").split()
    for proxy in declared.from_words("index", words, tool.folder, origin):
        upstream = tool.environ.get(variable_for(f"proxy-index-{proxy.name}-proxy-for"))
        yield PackageIndex(proxy.url, "explicit", origin, {**proxy.table, "proxy-for": upstream})
    for section in tool.sections:
        yield from declared.from_tables(section, "proxy-index")


def _certificate(tool: UvPipCompile) -> str | None:
    """Not one from the lock's command, which names a file of its author's machine."""
    return next((it.value for it in tool.settings("cert") if not it.origin.committed), None)


def _cutoff(tool: UvPipCompile) -> str | None:
    strongest = next(tool.settings("exclude-newer"), None)
    is_a_variable = strongest and isinstance(strongest.origin.place, str)
    # The spec has the lock's own cut-off, as a bump has staged it.
    if tool.spec.exclude_newer and not is_a_variable:
        return tool.spec.exclude_newer
    return strongest and cutoff_timestamp(strongest.value)


def _package_cutoffs(tool: UvPipCompile) -> dict[str, str | None]:
    cutoffs: dict[str, str | None] = {}
    for value, _ in tool.settings("exclude-newer-package"):
        name, _equals, written = str(value).partition("=")
        pairs = value.items() if isinstance(value, dict) else [(name, written)]
        for package, cutoff in pairs:
            cutoffs.setdefault(normalise(package), cutoff_timestamp(cutoff))
    return cutoffs


def _is_copied(name: str, tool: UvPipCompile) -> bool:
    setting = setting_for(name)
    return effect_of(name) in tool.effects and setting not in (*_IN_VIEW, *_NOT_COPIED.split())


def _other_variables(tool: UvPipCompile) -> dict[str, str]:
    names = [name for name in tool.environ if name.startswith("UV_") and _is_copied(name, tool)]
    return {name: tool.environ[name] for name in names if name not in _FILE_VARIABLES}


def _files_of_variables(tool: UvPipCompile) -> Iterator[str]:
    """As flags, since our own flags would hide the variables from uv."""
    for variable, flag in _FILE_VARIABLES.items():
        if _is_copied(variable, tool) and not tool.command.values(flag):
            for name in tool.environ.get(variable, "").split():
                yield f"{flag}={absolute(name, tool.folder)}"


def _other_arguments(tool: UvPipCompile, arguments: list[str]) -> tuple[str, ...]:
    """A spec holds the project's settings as arguments too, which a variable must still beat."""
    if isinstance(tool, Native):
        return tuple(arguments)
    own = {name for name, _ in tool.command.flags}
    kept = []
    for word in arguments:
        name = word.partition("=")[0]
        if name in own or not tool.environ.get(variable_for(name[2:])):
            kept.append(word)
    if isinstance(tool, PipCompile) and tool.is_set("pre"):
        kept = [word for word in kept if word != "--pre"] + ["--prerelease=allow"]
    return tuple(kept)


def _other_settings(tool: UvPipCompile) -> dict[str, Any]:
    """The files' other settings, merged as uv does: lists and tables add up."""
    merged: dict[str, Any] = {"pip": {}}
    for section in tool.sections:
        table = merged["pip"] if section.key[-1:] == ("pip",) else merged
        for name, value in section.table.items():
            if _is_copied(name, tool) and not _is_an_input(name, section):
                table[name] = _combined(table.get(name), value)
    return merged


def _is_an_input(name: str, section: Section) -> bool:
    return name in _INPUTS_OF_A_PROJECT and section.path.name == "pyproject.toml"


def _combined(stronger: Any, weaker: Any) -> Any:
    if isinstance(stronger, list) and isinstance(weaker, list):
        return [*stronger, *weaker]
    if isinstance(stronger, dict) and isinstance(weaker, dict):
        return {**weaker, **stronger}
    return weaker if stronger is None else stronger
