"""Packages that are released in step, as flashinfer-cubin is with flashinfer-python."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from engine_pins.engines import known_engines
from engine_pins.upgrade.sites.changes import Step
from engine_pins.upgrade.sites.companions.needs import Need
from engine_pins.workspace.sites.names import is_other_product


class Behind(NamedTuple):
    """What a `companion-behind` says after it has quoted the site."""

    message: str
    hint: str


@dataclass(frozen=True)
class Relatives:
    """Knows which packages move in this bump, and which others belong with them."""

    engine: Step
    needs: Mapping[str, Need]
    moving: Sequence[Step]
    """Every package that goes from one known version to another, the engine too."""

    def behind(self, package: str, version: str) -> Behind | None:
        """Of a package that stays at this version, and that the new engine has no say in."""
        need = self.needs.get(package)
        if (need and need.new) or any(step.package == package for step in self.moving):
            return None
        if need and (successor := self._under_new_name(package)):
            message = (
                f"is no longer used: {self.engine.package} {self.engine.new} needs {successor}"
            )
            return Behind(message, f"replace it with {successor}")
        if step := self.move_from(package, version):
            hint = f"move it to {step.new}, or check that the two still work together"
            return Behind(f"was at the same version as {step}", hint)
        return None

    def move_from(self, package: str, version: str) -> Step | None:
        """The move away from this version of the package, or of a relative."""
        for step in self.moving:
            if step.leaves(version) and self._are_related(package, step.package):
                return step
        return None

    def has_one_moving(self, package: str) -> bool:
        return any(self._are_related(package, step.package) for step in self.moving)

    def _are_related(self, package: str, other: str) -> bool:
        """Both are companions of the engine, or their names begin with the same word."""
        companions = {name for names in self._companions() for name in names}
        if package == other or {package, other} <= companions:
            return True
        first, *rest = package.split("-")
        return first == other.partition("-")[0] and not is_other_product(rest)

    def _under_new_name(self, package: str) -> str | None:
        """The new engine's requirement of a companion that was renamed."""
        names = next((names for names in self._companions() if package in names), ())
        for name in names:
            if (need := self.needs.get(name)) and need.new:
                return f"{name}{need.new[0]}"
        return None

    def _companions(self) -> Sequence[Sequence[str]]:
        engine = known_engines().get(self.engine.package)
        return engine.companions if engine else ()
