"""Why a pin can't stay, from the metadata of a solution that moved it."""

from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace

from packaging.requirements import Requirement
from packaging.specifiers import SpecifierSet

from engine_pins.findings import CouldNotLook
from engine_pins.formats.entry import Entry, normalise, specifier_set
from engine_pins.formats.markers import applies
from engine_pins.index.client import Index, UnknownPackage
from engine_pins.resolve.problem import Solution, exact_pin

_MAX_DEPTH = 2


@dataclass(frozen=True, slots=True)
class Cause:
    root: str
    version: str
    need: str | None = None
    """The requirement that rules the pin out; None where the root's own version does."""
    through: tuple[str, ...] = ()
    clash: str | None = None
    """What the pinned release itself needs, where that is the trouble."""

    def __str__(self) -> str:
        """`vllm 0.29.0 needs click>=8.4.2 through huggingface-hub`."""
        if not self.need:
            return f"{self.root} {self.version} is locked, and {self.clash}"
        return f"{self.root} {self.version} needs {self._chain}{self._clash}"

    def blocked_by(self, pin: Entry) -> str:
        needs = f", which needs {self._chain}" if self.need else ""
        return f"{pin} blocks {self.root} {self.version}{needs}{self._clash}"

    @property
    def _chain(self) -> str:
        return (
            f"{self.need} through {' -> '.join(self.through)}" if self.through else f"{self.need}"
        )

    @property
    def _clash(self) -> str:
        return f"; {self.clash}" if self.clash else ""


class Chains:
    """Chains start at `focus` where they can, and else at the direct requirements, `roots`."""

    def __init__(
        self, index: Index, roots: Collection[str], solution: Solution, focus: str = ""
    ) -> None:
        self.index, self.solution, self.focus = index, solution, focus
        self._paths: dict[str, tuple[str, ...]] = {}
        dependencies: dict[str, list[str]] = {}
        for entry in solution.entries:
            for dependent in entry.via:
                dependencies.setdefault(dependent, []).append(entry.name)
        for starts in ([focus], sorted(roots)):
            self._walk([name for name in starts if name in solution.versions], dependencies)

    def path(self, name: str) -> tuple[str, ...]:
        """The shortest chain of packages that leads to this one."""
        return self._paths.get(name, (name,))

    def requirements(self, name: str, version: str, extras: Sequence[str]) -> list[Requirement]:
        try:
            declared = self.index.metadata(name, version).requires
        except UnknownPackage:
            return []
        return [item for item in declared if applies(item.marker, self.index.target, extras)]

    def needs(self, dependent: str, version: str, name: str) -> list[Requirement]:
        """What a release of `dependent` asks of `name`, with the extras that the solution uses."""
        extras = self.solution.by_name[dependent][-1].extras
        declared = self.requirements(dependent, version, extras)
        return [item for item in declared if normalise(item.name) == name]

    def needs_of(self, name: str) -> Iterator[tuple[str, Requirement]]:
        """Each package of the solution that requires this one, nearest to the focus first."""
        for dependent in self._dependents(name):
            for requirement in self.needs(dependent, self.solution.versions[dependent], name):
                yield dependent, requirement

    def cause(self, pin: Entry) -> Cause | None:
        """None where no single requirement explains it, or the metadata can't be read."""
        direct = own = None
        with suppress(CouldNotLook):
            direct = self._ruled_out(pin.name, pin.specifier)
            # What rules it out now may have moved only to follow it.
            if direct is None or self.focus not in (direct.root, ""):
                own = self._own_needs(pin)
        return own if own and own.root == self.focus else direct or own

    def through_a_build(self, name: str) -> Cause | None:
        """The chain to an sdist that needs this package, and whose metadata doesn't say how."""
        for dependent in self._dependents(name):
            version = self.solution.versions[dependent]
            with suppress(CouldNotLook):
                if not self.index.metadata(dependent, version).reliable:
                    clash = f"only a build of {dependent} {version} tells which versions"
                    return replace(self.cause_at(dependent, Requirement(name)), clash=clash)
        return None

    def cause_at(self, dependent: str, requirement: Requirement) -> Cause:
        root, *through = self.path(dependent)
        need = f"{normalise(requirement.name)}{tidy(requirement.specifier)}"
        return Cause(root, self.solution.versions[root], need, tuple(through))

    def _ruled_out(self, name: str, specifier: str) -> Cause | None:
        for dependent, requirement in self.needs_of(name):
            if excludes(requirement.specifier, specifier):
                return self.cause_at(dependent, requirement)
        return None

    def _own_needs(self, pin: Entry, depth: int = _MAX_DEPTH) -> Cause | None:
        """The pinned release needs a version of something else that the solution rules out."""
        version = pin.version or self._newest_allowed(pin)
        extras = [
            extra for entry in self.solution.by_name.get(pin.name, ()) for extra in entry.extras
        ]
        fallback = None
        for requirement in self.requirements(pin.name, version, extras) if version else ():
            name, specifier = normalise(requirement.name), tidy(requirement.specifier)
            chosen = self.solution.versions.get(name)
            if not chosen or requirement.specifier.contains(chosen, prereleases=True):
                continue
            clash = f"{pin.name} {version} needs {name}{specifier}"
            if name == self.focus:
                return Cause(name, chosen, clash=clash)
            cause = self._ruled_out(name, specifier)
            if depth and self.focus and (cause is None or cause.root != self.focus):
                below = self._own_needs(pin._replace(name=name, specifier=specifier), depth - 1)
                if below and below.root == self.focus:
                    return replace(below, clash=f"{clash}; {below.clash}")
            if cause is None:
                fallback = fallback or Cause(name, chosen, clash=clash)
            elif pin.name not in (cause.root, *cause.through):  # A move can't be its own cause.
                return replace(cause, clash=clash)
        return fallback

    def _newest_allowed(self, pin: Entry) -> str | None:
        allowed = [item for item in self.index.releases(pin.name) if pin.allows(item.version)]
        return str(allowed[-1].version) if allowed else None

    def _dependents(self, name: str) -> list[str]:
        return sorted(self.solution.dependents(name), key=self._distance)

    def _distance(self, name: str) -> tuple[bool, int, str]:
        path = self.path(name)
        return path[0] != self.focus, len(path), name

    def _walk(self, starts: list[str], dependencies: dict[str, list[str]]) -> None:
        queue = [name for name in starts if name not in self._paths]
        self._paths.update({name: (name,) for name in queue})
        for name in queue:
            for dependency in dependencies.get(name, ()):
                if dependency not in self._paths and dependency in self.solution.versions:
                    self._paths[dependency] = (*self._paths[name], dependency)
                    queue.append(dependency)


def disjoint(first: Entry, second: Entry) -> bool:
    """Whether no version can meet both."""
    return excludes(specifier_set(first.specifier), second.specifier)


def excludes(needed: SpecifierSet, specifier: str) -> bool:
    """Whether no version can meet both."""
    version = exact_pin("", "")._replace(specifier=specifier).version
    # `==2.6.0` also matches `2.6.0+cpu`, so a local label needs the algebra.
    if version and "+" not in str(needed):
        return not needed.contains(version, prereleases=True)
    try:
        return needed.is_disjoint(specifier_set(specifier))
    except ValueError:
        return False


def tidy(specifier: SpecifierSet) -> str:
    """With the floor first, as people write a range."""
    return ",".join(sorted(map(str, specifier), key=lambda clause: (clause[0] != ">", clause)))
