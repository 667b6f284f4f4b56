"""Asking uv to solve problems, with each index page revalidated only once in a run."""

import threading
from collections import Counter
from collections.abc import Hashable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path
from tempfile import mkdtemp
from typing import TYPE_CHECKING

from engine_pins.findings import CouldNotLook, InputError, PinsError
from engine_pins.formats.entry import Entry, public
from engine_pins.formats.requirements import parse_requirements_text
from engine_pins.formats.target import Target
from engine_pins.formats.text import Text
from engine_pins.index.access import Access
from engine_pins.index.gather import gather_view
from engine_pins.index.view import IndexView
from engine_pins.resolve.hashes import with_locked_hashes
from engine_pins.resolve.obstacles import true_obstacles
from engine_pins.resolve.problem import Problem, Solution, any_goes_back, exact_pin
from engine_pins.resolve.scratch import scratch_folder
from engine_pins.resolve.uv import NoSolution, Uv
from engine_pins.resolve.uv_inputs import UvInputs
from engine_pins.resolve.uv_view import view_variables
from engine_pins.workspace.files import Files
from engine_pins.workspace.model import LockSpec
from engine_pins.workspace.repository_python import stated_target

if TYPE_CHECKING:
    from engine_pins.index.client import Index


class _Seen:
    """What uv has seen online in this run, under one view. Revalidating is most of its time."""

    def __init__(self) -> None:
        self.pages: set[str] = set()
        self.unproven: list[tuple[Problem, Solution]] = []
        """Solved online, and not yet tried on the cache alone."""
        self.is_cached = True
        """False once the cache alone has given another answer, as when a server forbids caching."""
        self._fetching: dict[Path, threading.Lock] = {}
        self._chosen: dict[Path, set[tuple[str, str | None]]] = {}
        """By lock: another lock may have been held to an older release than this one is."""

    def fetching(self, problem: Problem) -> threading.Lock:
        """Held by a trial that goes online. The same lock's other trials can use its answer."""
        return self._fetching.setdefault(problem.spec.output, threading.Lock())

    def add(self, problem: Problem, solution: Solution) -> None:
        self.pages.update(solution.versions)
        self._chosen.setdefault(problem.spec.output, set()).update(map(_pin, solution.entries))
        self.unproven.append((problem, solution))

    def doubts(self, solution: Solution, problem: Problem, *, trial: bool) -> list[Entry]:
        """The entries of an offline solution that may not stand.

        Offline, uv silently passes over a release that its cache lacks. So each version must be
        one that was asked for, or in a trial one that uv chose online for this lock.
        """
        expected = {_pin(entry) for entry in (*problem.preferences, *problem.constraints)}
        if trial:
            expected.update(self._chosen.get(problem.spec.output, ()))
        return [e for e in solution.entries if e.name not in self.pages or _pin(e) not in expected]


@contextmanager
def open_resolver(access: Access) -> Iterator["Resolver"]:
    with scratch_folder() as folder:
        yield Resolver(access, folder)


class Resolver:
    """Has uv solve problems. Safe to share between threads."""

    def __init__(self, access: Access, folder: Path) -> None:
        self.uv = Uv(access)
        self.access, self._folder = access, folder
        self._disk = Files(access.root)
        self._guard = threading.RLock()
        self._views: dict[Hashable, IndexView] = {}
        self._remade: set[Path] = set()
        self._routed: dict[Hashable, Path] = {}
        self._seen: dict[Hashable, _Seen] = {}

    @property
    def index(self) -> "Index":
        return self.uv.index

    def solve(self, problem: Problem, *, hashes: bool = False, trial: bool = False) -> Solution:
        """Raises NoSolution. A `trial` is a small variation on a problem solved in this run."""
        seen = self._seen_for(problem)
        if trial:
            with seen.fetching(problem):
                if not seen.pages:
                    return self._solve_online(problem, hashes)
        if seen.pages and not self.access.offline and self._cache_will_do(problem):
            try:
                if solution := self._solve_from_cache(problem, hashes, trial):
                    return solution
            except (CouldNotLook, InputError):
                pass
            except NoSolution:
                if trial:
                    raise
        return self._solve_online(problem, hashes)

    def attempt(self, problem: Problem, *, trial: bool = True) -> Solution | None:
        try:
            return self.solve(problem, trial=trial)
        except NoSolution:
            return None

    def revalidate(self, problems: Sequence[Problem]) -> None:
        """Fetch the pages of all these problems' pins up front, so that none has to."""
        sharers = Counter(map(self._seen_for, problems))
        for problem in sorted(problems, key=lambda problem: -len(problem.preferences)):
            seen = self._seen_for(problem)
            unseen = [it for it in problem.preferences if it.version and it.name not in seen.pages]
            pins = {it.name: exact_pin(it.name, it.version or "") for it in unseen}
            if pins and sharers[seen] > 1 and not self.access.offline:
                spec = replace(problem.spec, uv_args=(*problem.spec.uv_args, "--no-deps"))
                only_pins = Problem(spec, tuple(pins.values()), files=problem.files)
                with suppress(NoSolution, InputError):
                    # `--no-deps` makes it another view, but the pages are the same.
                    seen.add(only_pins, self._solve_online(only_pins, False))

    def pylock(self, problem: Problem, solution: Solution) -> tuple[str, Path]:
        """The solution as a pylock text, and the folder that its paths are relative to."""
        pins = (exact_pin(name, version) for name, version in solution.versions.items())
        inputs = self._inputs(problem.limited(pins))
        output = inputs.folder / "pylock.toml"
        omitted = [f"--no-emit-package={name}" for name in problem.spec.omit]
        self._run(inputs, [*omitted, "-o", str(output)], offline=False)
        return output.read_text("utf-8"), inputs.folder

    def _solve_from_cache(self, problem: Problem, hashes: bool, trial: bool) -> Solution | None:
        """None if the answer is in doubt. A trial asks the index about the doubtful part alone."""
        seen = self._seen_for(problem)
        solution = self._solve(problem, hashes, offline=True)
        if trial and seen.doubts(solution, problem, trial=True):
            with seen.fetching(problem), suppress(NoSolution):
                doubts = seen.doubts(solution, problem, trial=True)
                if doubts and all(entry.version for entry in doubts):
                    from engine_pins.resolve.narrow import narrowed

                    index = self.index.for_lock(problem.spec, problem.files or self._disk)
                    self._solve_online(narrowed(problem, solution, doubts, index), False)
        return None if seen.doubts(solution, problem, trial=trial) else solution

    def _solve_online(self, problem: Problem, hashes: bool) -> Solution:
        solution = self.uv.with_current_pages(
            lambda flags: self._solve(problem, hashes, offline=False, flags=flags),
            lambda solution: any_goes_back(problem.preferences, solution.entries),
        )
        self._seen_for(problem).add(problem, solution)
        return solution

    def _solve(
        self, problem: Problem, hashes: bool, *, offline: bool, flags: Sequence[str] = ()
    ) -> Solution:
        inputs = self._inputs(problem)
        output = Path(inputs.seed())
        layout = ["--no-strip-extras", "--no-strip-markers", *["--generate-hashes"] * hashes]
        layout = [flag for flag in layout if flag not in problem.spec.uv_args]
        self._run(inputs, [*layout, *flags, "-o", str(output)], offline=offline)
        text, path = output.read_text("utf-8"), problem.spec.output
        if hashes:
            text = with_locked_hashes(text, path, problem.preferences)
        written = parse_requirements_text(Text(text), path).valid()
        solution = Solution(tuple(map(inputs.real_sources, written.entries)))
        if strays := self._off_their_routes(solution, inputs.view):
            return self._solve(problem.limited(strays), hashes, offline=offline, flags=flags)
        return solution

    def _cache_will_do(self, problem: Problem) -> bool:
        """Offline, uv takes an index that it has no page of for one that lacks the package.

        With one index, that fails as a miss of the cache. With more, it would pass unnoticed, so
        what was solved online must first come out the same offline.
        """
        seen = self._seen_for(problem)
        if len(self._view(problem).ordinary) == 1 or self.access.offline:
            return True
        with self._guard:
            while seen.unproven and seen.is_cached:
                solved, online = seen.unproven.pop()
                try:
                    offline = self._solve(solved, False, offline=True)
                    seen.is_cached = offline.versions == online.versions
                except (NoSolution, CouldNotLook, InputError):
                    seen.is_cached = False
            return seen.is_cached and bool(seen.pages)

    def _view(self, problem: Problem) -> IndexView:
        key = problem.spec, problem.options
        if key not in self._views:
            files = problem.files or self._disk
            self._views[key] = gather_view(problem.spec, files, self.access.environ)
        return self._views[key]

    def _seen_for(self, problem: Problem) -> _Seen:
        view = self._view(problem)
        key = view.indexes, tuple(view.routes.items()), view.torch_backend, view.arguments
        return self._seen.setdefault(key, _Seen())

    def _inputs(self, problem: Problem) -> UvInputs:
        view, folder = self._view(problem), Path(mkdtemp(dir=self._folder))
        problem = replace(problem, spec=replace(problem.spec, target=self._target(problem.spec)))
        return UvInputs(problem, view, self._routed_index(view), folder, self.access.root)

    def _target(self, spec: LockSpec) -> Target:
        """Where nothing states a lock's Python, remaking it as it is shows which one it is for."""
        stated = stated_target(spec, self._disk)
        if stated.python or not spec.command or not spec.output.exists():
            return stated
        from engine_pins.resolve.replay_command import replay_command
        from engine_pins.resolve.request import Request

        with self._guard, suppress(PinsError):
            if spec.output not in self._remade:
                self._remade.add(spec.output)
                replay_command(spec, self._disk, self.uv, Request())
        return self.uv.fitting_targets.get(spec.output, stated)

    def _run(self, inputs: UvInputs, flags: list[str], *, offline: bool) -> None:
        problem = inputs.problem
        with true_obstacles(problem.spec, problem.files or self._disk, inputs.view):
            self.uv.run(
                [*inputs.arguments, *flags],
                cwd=self.access.root,
                offline=offline,
                environment=view_variables(inputs.view),
            )

    def _routed_index(self, view: IndexView) -> Path | None:
        """A local index of the routed packages alone: uv looks no further for what it finds."""
        if not view.routes:
            return None
        key = tuple(view.routes.items()), view.cutoff, tuple(view.package_cutoffs.items())
        with self._guard:
            if key not in self._routed:
                folder = Path(mkdtemp(prefix="routed-", dir=self._folder))
                self.index.with_view(view).write_routed_index(folder)
                self._routed[key] = folder
            return self._routed[key]

    def _off_their_routes(self, solution: Solution, view: IndexView) -> list[Entry]:
        """Limits against what uv took from beyond a routed index, as links or a strategy let it."""
        limits = []
        for name in view.routes.keys() & solution.versions.keys():
            chosen = solution.versions[name]
            offered = [str(it.version) for it in self.index.with_view(view).releases(name)]
            if chosen not in offered:
                newest = f",<={public(offered[-1])}" if offered else ""
                limits.append(Entry(Path(), 0, name, specifier=f"!={chosen}{newest}"))
        return limits


def _pin(entry: Entry) -> tuple[str, str | None]:
    return entry.name, entry.version
