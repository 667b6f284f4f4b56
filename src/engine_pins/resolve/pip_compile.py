"""uv's output as pip-compile would have written it."""

from engine_pins.findings import redact
from engine_pins.formats.compile_command import CompileCommand
from engine_pins.formats.markers import applies
from engine_pins.formats.pip_compile_layout import in_pip_compile_layout
from engine_pins.formats.requirements import RequirementsFile, parse_requirements_text
from engine_pins.formats.text import Text, to_lf
from engine_pins.index.declared import from_lines
from engine_pins.index.urls import is_local
from engine_pins.index.view import PUBLIC_INDEX, IndexView, PackageIndex
from engine_pins.workspace.files import Files
from engine_pins.workspace.inputs import read_inputs
from engine_pins.workspace.model import LockSpec


def as_pip_compile(body: str, spec: LockSpec, view: IndexView, files: Files) -> str:
    assert spec.command
    requirements = read_inputs(spec, files).requirements
    wanted = [entry for entry in requirements if applies(entry.marker, spec.target)]
    new = parse_requirements_text(Text(body), spec.output)
    old = files.requirements(spec.output)
    return in_pip_compile_layout(new, old, spec.command, wanted, _options(old, spec.command, view))


def _options(old: RequirementsFile, command: CompileCommand, view: IndexView) -> list[str]:
    """The lock's options as they are, but for the indexes that a committed file has changed."""
    folder = old.path.parent
    recorded = {index.address for index in from_lines(old.options, folder)}
    added = []
    for index in view.ordinary:
        if index.is_committed and index.address not in recorded and _is_emitted(index, command):
            added.append(index)
    in_use = {index.address for index in view.ordinary}
    changed_roles = {index.role for index in added}
    lines = []
    for option in old.options:
        named = from_lines([option], folder)
        if not any(it.role in changed_roles and it.address not in in_use for it in named):
            lines.append(to_lf(old.text.content[option.start : option.end]))
    lines += [f"{redact(index.line)}\n" for index in added]
    return sorted(dict.fromkeys(lines), key=lambda line: not line.startswith("--index-url"))


def _is_emitted(index: PackageIndex, command: CompileCommand) -> bool:
    if not command.switch("--emit-options", default=True) or index.address == PUBLIC_INDEX.address:
        return False
    if index.role == "find-links":
        return command.switch("--emit-find-links", default=True) and not is_local(index.address)
    return command.switch("--emit-index-url", default=True)
