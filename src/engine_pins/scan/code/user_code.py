"""The user's Python files against the releases that they import."""

import ast
import hashlib
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

from engine_pins.findings import CouldNotLook, Finding, InputError, Report, Unchecked
from engine_pins.progress import Progress
from engine_pins.python.scopes import module_scope
from engine_pins.python.source import Unparsable, parse_source
from engine_pins.scan.code.breaks import Judge, Symbol, Verdict, patched_names, spelled
from engine_pins.scan.code.calls import Calls
from engine_pins.scan.code.guards import Guards
from engine_pins.scan.code.moved import Moves
from engine_pins.scan.code.user_files import (
    _imports,
    imports_own_field,
    is_notebook,
    is_python,
    local_names,
    read_code,
    shadow,
)
from engine_pins.scan.code.uses import Expression, Import, find_uses
from engine_pins.scan.memory import fewer_collections, fingerprint, remembered
from engine_pins.scan.view.answers import NO
from engine_pins.scan.view.installation import Installation, blind_spot
from engine_pins.scan.view.modules import View
from engine_pins.scan.view.neighbours import assigned_anywhere
from engine_pins.scan.wording import counted, some
from engine_pins.workspace.files import Files

_SET_ELSEWHERE = "another module of the package puts it there"
_USER_MODULE = "<user>.<file>"
"""No release has such a name, so a relative import leads nowhere."""


class Problem(NamedTuple):
    code: str
    """Empty for a use that couldn't be judged; then the message says why."""
    subject: str
    line: int
    package: str
    message: str
    hint: str | None = None
    is_guess: bool = False


Cause = tuple[Path, int, str, str]
"""A finding's file, line, code and subject, which are the same in every release."""


@dataclass
class CodeScan:
    findings: dict[Cause, Finding] = field(default_factory=dict)
    unchecked: list[Unchecked] = field(default_factory=list)

    @property
    def report(self) -> Report:
        return Report(tuple(self.findings.values()), tuple(self.unchecked))


@fewer_collections()
def scan_code(
    paths: Sequence[Path],
    files: Files,
    installation: Installation,
    earlier: Mapping[str, str],
    progress: Progress,
) -> CodeScan:
    """`earlier` has the versions that the code worked with, for the packages that have moved."""
    scan = CodeScan()
    if not paths or not installation.scanned:
        return scan
    installation.open_scanned(progress)
    checker = _Checker(installation, earlier, local_names(paths, files.root), progress)
    unjudged: dict[tuple[str, str], list[str]] = {}
    unread: dict[str, list[str]] = {}
    for done, path in enumerate(paths, 1):
        progress("Scanning code", done, len(paths))
        try:
            text = read_code(path, files)
            if is_notebook(path):
                if checker.is_imported_in(text):
                    unread.setdefault("notebooks are not read", []).append(files.name(path))
                continue
            problems = [
                problem
                for problem in checker.problems(text)
                if not problem.is_guess
                or not imports_own_field(text, problem.subject.partition(".")[2], paths)
            ]
            for package in sorted({problem.package for problem in problems}):
                if own := shadow(path, text, installation.require(package).top_levels, files.root):
                    why = f"your own {files.name(own)} hides the package {package}"
                    unread.setdefault(why, []).append(files.name(path))
                    problems = [problem for problem in problems if problem.package != package]
        except (InputError, Unparsable) as error:
            prefix = "this Python can't parse it: " if isinstance(error, Unparsable) else ""
            scan.unchecked.append(Unchecked(files.name(path), f"{prefix}{error}"))
            continue
        except CouldNotLook as error:
            scan.unchecked.append(blind_spot(error))
            continue
        for code, subject, line, package, message, hint, _ in problems:
            if code:
                severity: Any = "warning" if code == "removed-field" else "error"
                finding = Finding(code, severity, message, package, path, line, hint)
                scan.findings.setdefault((path, line, code, subject), finding)
            else:
                place = f"{subject} ({files.name(path)}:{line})"
                unjudged.setdefault((package, message), []).append(place)
    for (package, why), places in unjudged.items():
        what = f"{counted(len(places), 'use')} of {package} {installation.versions[package]}"
        scan.unchecked.append(Unchecked(f"{what}, {some(places)}", why))
    scan.unchecked += (Unchecked(some(names), why) for why, names in unread.items())
    scan.unchecked += checker.failures
    return scan


def imported_modules(paths: Sequence[Path], files: Files) -> set[str]:
    """The absolute dotted names that these files import: `from a.b import c` gives `a.b.c`."""
    names: set[str] = set()
    for path in filter(is_python, paths):
        with suppress(InputError, Unparsable):
            names.update(map(str, _imports(read_code(path, files))))
    return names


class _Checker:
    def __init__(
        self,
        installation: Installation,
        earlier: Mapping[str, str],
        own: set[str],
        progress: Progress,
    ) -> None:
        self._now = installation
        self._before = installation.with_versions(earlier, earlier)
        self._before.open_scanned(progress)
        self._former_owners = {
            top_level: layout.name
            for layout in filter(None, map(self._before.layout, self._before.scanned))
            for top_level in layout.top_levels
            if installation.layout(layout.name) and top_level not in own
            if installation.has_lost(layout.name, top_level)
        }
        layouts = filter(None, map(installation.layout, installation.scanned))
        names = {*self._former_owners, *(top for layout in layouts for top in layout.top_levels)}
        any_name = rf"\b(?:{'|'.join(map(re.escape, sorted(names)))})\b"
        self._mentions_any = re.compile(any_name).search
        self.is_imported_in = re.compile(rf"(?:from|import(?: [\w. ]+,)*) +{any_name}").search
        self._key = [
            fingerprint(installation),
            fingerprint(self._before),
            sorted(self._former_owners),
        ]

        view = self._view = View(installation)
        guards = Guards(view, every_condition_gates=False)
        self._judge = Judge(view, guards, self._former_owners)
        former_view = View(self._before) if earlier else None
        self._calls = Calls(view, guards, former_view)
        self._moves = Moves(view, former_view)

    @property
    def failures(self) -> list[Unchecked]:
        return [*self._now.failures.values(), *self._before.failures.values()]

    def problems(self, text: str) -> list[Problem]:
        """Raises Unparsable."""
        if not self._mentions_any(text):
            return []
        about = [*self._key, hashlib.sha256(text.encode()).hexdigest()]
        try:
            found = remembered(self._now, "code", about, lambda: list(self._problems(text)))
        except RecursionError as error:
            raise Unparsable("it is nested too deeply") from error
        return sorted((Problem(*fields) for fields in found), key=lambda problem: problem.line)

    def _problems(self, text: str) -> Iterator[Problem]:
        self._view.forget_expressions()
        source = parse_source(_USER_MODULE, False, text)
        uses = list(find_uses(module_scope(source)))
        missing: dict[tuple[Symbol, int], list[Verdict]] = {}
        statements = _import_statements(source.tree)
        for verdict in self._judge.verdicts(source, uses):
            symbol, line = verdict.symbol, verdict.line
            if verdict.answer is NO:
                # A missing module is one finding, however many lines the names run over.
                whole = Symbol(symbol.module), statements.get(line, line)
                missing.setdefault(whole if verdict.lacks_module else (symbol, line), []).append(
                    verdict
                )
            elif verdict.answer.holds is None:
                yield Problem("", str(symbol), line, self._owner(symbol), verdict.answer.why)
        gone = {symbol.module for symbol, _ in missing if not symbol.name}
        for (symbol, line), verdicts in missing.items():
            if symbol.name and str(symbol) in gone and line not in statements:
                continue  # `a.b.c()` after a broken `import a.b` is the same fault.
            if symbol.name and line not in statements and self._is_set_elsewhere(symbol):
                yield Problem("", str(symbol), line, self._owner(symbol), _SET_ELSEWHERE)
                continue
            wanted = {v.symbol.name for v in verdicts if v.symbol.name} or _attributes(symbol, uses)
            yield self._broken_import(symbol, line, wanted)
        patched = patched_names(source, uses)
        for use in (use for use in uses if isinstance(use, Expression)):
            for misuse in self._calls.misuses(use, patched):
                code, subject, line, layout, message, hint, is_guess = misuse
                message, hint = (message, hint) if code else (hint or "", None)
                yield Problem(code, subject, line, layout.name, message, hint, is_guess)

    def _owner(self, symbol: Symbol) -> str:
        return self._now.owner(str(symbol)) or self._former_owners[symbol.top_level]

    def _is_set_elsewhere(self, symbol: Symbol) -> bool:
        assigned = assigned_anywhere(self._now.require(self._owner(symbol)))
        return (symbol.module.rpartition(".")[2], symbol.name) in assigned

    def _broken_import(self, symbol: Symbol, line: int, wanted: set[str]) -> Problem:
        layout = self._now.require(self._owner(symbol))
        if symbol.name:
            message = f"`{symbol.module}` has no `{symbol.name}` in {layout}"
        else:
            taken = f" (for {some(sorted(wanted))})" if wanted else ""
            message = f"{layout} has no module `{symbol.module}`{taken}"
        hint = self._moves.hint(layout, symbol, wanted)
        return Problem("broken-import", str(symbol), line, layout.name, message, hint)


def _import_statements(tree: ast.Module) -> dict[int, int]:
    """For each line of a `from` import, its first."""
    imports = (node for node in ast.walk(tree) if isinstance(node, ast.ImportFrom))
    return {alias.lineno: node.lineno for node in imports for alias in node.names}


def _attributes(module: Symbol, uses: Sequence[Import | Expression]) -> set[str]:
    """The names that a file reads from a module that it imports whole."""
    return {
        use.node.attr
        for use in uses
        if isinstance(use, Expression) and isinstance(use.node, ast.Attribute)
        if str(module) in spelled(use.node.value, use.context.scope)
    }
