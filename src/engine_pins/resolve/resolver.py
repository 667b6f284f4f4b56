"""Asking uv to solve problems, with each index page revalidated only once in a run."""

import re
import threading
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path
from tempfile import mkdtemp
from typing import TYPE_CHECKING

from engine_pins.findings import CouldNotLook, InputError
from engine_pins.formats.entry import Entry
from engine_pins.formats.requirements import parse_requirements
from engine_pins.index.access import Access
from engine_pins.resolve.problem import Problem, Solution, exact_pin
from engine_pins.resolve.scratch import scratch_folder
from engine_pins.resolve.uv import NoSolution, Uv
from engine_pins.resolve.uv_inputs import UvInputs
from engine_pins.workspace.model import IndexSpec, LockSpec

if TYPE_CHECKING:
    from engine_pins.index.client import Index

_Sources = tuple[tuple[IndexSpec, ...], tuple[str, ...]]


class _Fresh:
    """What uv has seen online in this run. Revalidating pages is most of its time."""

    def __init__(self) -> None:
        self.pages: set[str] = set()
        self._chosen: set[tuple[str, str | None]] = set()

    def add(self, solution: Solution) -> None:
        self.pages.update(solution.versions)
        self._chosen.update(map(_pin, solution.entries))

    def vouches_for(self, solution: Solution, problem: Problem, *, trial: bool) -> bool:
        """Whether an offline solution stands.

        Offline, uv silently passes over a release that its cache lacks. So each version must be
        one that was asked for, or in a trial one that uv chose online.
        """
        expected = {_pin(entry) for entry in (*problem.preferences, *problem.constraints)}
        return all(
            entry.name in self.pages
            and (_pin(entry) in expected or (trial and _pin(entry) in self._chosen))
            for entry in solution.entries
        )


@contextmanager
def open_resolver(access: Access) -> Iterator["Resolver"]:
    with scratch_folder() as folder:
        yield Resolver(access, folder)


class Resolver:
    """Safe to share between threads."""

    def __init__(self, access: Access, folder: Path) -> None:
        self.uv = Uv(access)
        self.access, self._folder = access, folder
        self._guard = threading.RLock()
        self._index: Index | None = None
        self._routed: dict[object, Path] = {}
        self._fresh: dict[_Sources, _Fresh] = {}

    @property
    def index(self) -> "Index":
        from engine_pins.index.client import Index

        with self._guard:
            self._index = self._index or Index(self.access)
            return self._index

    def solve(self, problem: Problem, *, hashes: bool = False, trial: bool = False) -> Solution:
        """Raises NoSolution. A `trial` is a small variation on a problem solved in this run."""
        fresh = self._fresh_for(problem.spec)
        if fresh.pages and not self.access.offline:
            try:
                solution = self._solve(problem, hashes, offline=True)
            except (CouldNotLook, InputError):
                pass
            except NoSolution:
                if trial:
                    raise
            else:
                if fresh.vouches_for(solution, problem, trial=trial):
                    return solution
        solution = self._solve(problem, hashes, offline=False)
        fresh.add(solution)
        return solution

    def attempt(self, problem: Problem, *, trial: bool = True) -> Solution | None:
        try:
            return self.solve(problem, trial=trial)
        except NoSolution:
            return None

    def draft(self, problem: Problem) -> Solution | None:
        """Whether a variation on a solved problem resolves.

        The solution is valid, but may hold older releases than uv would choose: `confirm` it.
        """
        try:
            return self._solve(problem, False, offline=True)
        except NoSolution:
            return None
        except (CouldNotLook, InputError):
            return self.attempt(problem)

    def confirm(self, problem: Problem, draft: Solution) -> Solution:
        if self._fresh_for(problem.spec).vouches_for(draft, problem, trial=True):
            return draft
        return self.attempt(problem) or draft

    def revalidate(self, problems: Sequence[Problem]) -> None:
        """Fetch the pages of all these problems' pins up front, so that none has to."""
        shared = Counter(_sources(problem.spec) for problem in problems)
        for problem in sorted(problems, key=lambda problem: -len(problem.preferences)):
            fresh, spec = self._fresh_for(problem.spec), problem.spec
            pins = {
                entry.name: exact_pin(entry.name, entry.version)
                for entry in problem.preferences
                if entry.version and entry.name not in fresh.pages
            }
            if pins and shared[_sources(spec)] > 1 and not self.access.offline:
                spec = replace(spec, uv_args=(*spec.uv_args, "--no-deps"))
                with suppress(NoSolution, InputError):
                    fresh.add(
                        self._solve(Problem(spec, tuple(pins.values())), False, offline=False)
                    )

    def pylock(self, problem: Problem, solution: Solution) -> tuple[str, Path]:
        """The solution as a pylock text, and the folder that its paths are relative to."""
        pins = (exact_pin(name, version) for name, version in solution.versions.items())
        inputs = self._inputs(problem.limited(pins))
        output = inputs.folder / "pylock.toml"
        omitted = [f"--no-emit-package={name}" for name in problem.spec.omit]
        self._run(inputs, [*omitted, "-o", str(output)], offline=False)
        return output.read_text("utf-8"), inputs.folder

    def _solve(self, problem: Problem, hashes: bool, *, offline: bool) -> Solution:
        inputs = self._inputs(problem)
        output = Path(inputs.seed())
        flags = ["--no-strip-extras", "--no-strip-markers", *["--generate-hashes"] * hashes]
        flags = [flag for flag in flags if flag not in problem.spec.uv_args]
        self._run(inputs, [*flags, "-o", str(output)], offline=offline)
        written = parse_requirements(output.read_bytes(), problem.spec.output).valid()
        solution = Solution(tuple(map(inputs.real_sources, written.entries)))
        self._verify_routes(problem.spec, solution)
        return solution

    def _fresh_for(self, spec: LockSpec) -> _Fresh:
        return self._fresh.setdefault(_sources(spec), _Fresh())

    def _inputs(self, problem: Problem) -> UvInputs:
        return UvInputs(problem, Path(mkdtemp(dir=self._folder)), self.access.root)

    def _run(self, inputs: UvInputs, flags: list[str], *, offline: bool) -> None:
        spec = inputs.problem.spec
        try:
            self.uv.run(
                [*inputs.arguments, *flags],
                cwd=self.access.root,
                offline=offline,
                environment=self._index_variables(spec),
            )
        except NoSolution as failure:
            _refuse_vanished(inputs.problem, failure)
            raise
        except InputError as error:
            hint = error.problems[0].hint
            raise InputError.at(spec.origin.path, spec.origin.line, str(error), hint) from error

    def _index_variables(self, spec: LockSpec) -> dict[str, str]:
        """In the environment, where a password doesn't show in the list of processes."""
        users = self.access.uv_environment()

        def urls(kind: str) -> list[str]:
            return [item.url for item in spec.indexes if item.kind == kind and not item.packages]

        def joined(separator: str, values: Iterable[str | None]) -> str:
            return separator.join(filter(None, values))

        variables = {
            "UV_INDEX": joined(" ", [self._routes(spec), *urls("extra"), users.get("UV_INDEX")]),
            "UV_DEFAULT_INDEX": joined("", urls("default")[:1]),
            "UV_FIND_LINKS": joined(",", [*urls("find-links"), users.get("UV_FIND_LINKS")]),
        }
        return {name: value for name, value in variables.items() if value}

    def _routes(self, spec: LockSpec) -> str | None:
        """A local index of the routed packages alone: uv looks no further for what it finds."""
        if not any(index.packages for index in spec.indexes):
            return None
        with self._guard:
            key = (spec.indexes, spec.exclude_newer)
            if key not in self._routed:
                folder = Path(mkdtemp(prefix="routed-", dir=self._folder))
                self.index.for_lock(spec).write_routed_index(folder)
                self._routed[key] = folder
            return self._routed[key].as_uri()

    def _verify_routes(self, spec: LockSpec, solution: Solution) -> None:
        """An index strategy in `uv-args` can make uv look past the routed index."""
        for index in spec.indexes:
            for name in index.packages:
                version = solution.versions.get(name)
                releases = self.index.for_lock(spec).releases(name) if version else ()
                if version and version not in {str(release.version) for release in releases}:
                    raise NoSolution(f"uv chose {name} {version}, which its routed index lacks")


def _refuse_vanished(problem: Problem, failure: NoSolution) -> None:
    """A package that was there when the lock was made and now gets a 404 is no conflict."""
    pattern = r"([\w.-]+)\S* was not found in the package registry"
    locked = {pin.name for pin in problem.preferences}
    if gone := locked.intersection(re.findall(pattern, failure.explanation)):
        raise CouldNotLook(min(gone), "the index has no page for this locked package")


def _sources(spec: LockSpec) -> _Sources:
    return spec.indexes, spec.uv_args


def _pin(entry: Entry) -> tuple[str, str | None]:
    return entry.name, entry.version
