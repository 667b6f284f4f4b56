"""The indexes as one lock sees them. Both uv's settings and our own client are made from this."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal

from engine_pins.formats.urls import index_address
from engine_pins.index.urls import shown
from engine_pins.workspace.sources.uv_settings import cutoff_timestamp

Role = Literal["extra", "default", "find-links", "explicit"]


@dataclass(frozen=True)
class Origin:
    """Where a setting is made: in a file, or else in a variable."""

    place: Path | str
    committed: bool = False
    """It comes with the repository, and not from a developer's shell or home folder."""


@dataclass(frozen=True)
class PackageIndex:
    """One index, or one page or folder of links."""

    url: str | None = field(repr=False)
    """It may hold a login. None is the public index, whose URL takes long to import."""
    role: Role
    origin: Origin | None = field(default=None, compare=False)
    table: Mapping[str, Any] = field(default_factory=dict, compare=False, repr=False)
    """The other keys of uv's `[[index]]` table, such as `name` and `ignore-error-codes`."""
    written: str | None = field(default=None, compare=False, repr=False)
    """The URL as its origin spells it, where that differs."""

    def __str__(self) -> str:
        return shown(index_address(self.written or "") if self.has_variable else self.address)

    @property
    def name(self) -> str | None:
        return self.table.get("name")

    @property
    def address(self) -> str:
        if self.url is None:
            from pypi_simple import PYPI_SIMPLE_ENDPOINT

            return index_address(PYPI_SIMPLE_ENDPOINT)
        return index_address(self.url)

    @property
    def line(self) -> str:
        """As a line of a requirements file."""
        option = {"default": "--index-url", "find-links": "--find-links"}.get(self.role)
        return f"{option or '--extra-index-url'} {self.written or self.url}"

    @property
    def has_variable(self) -> bool:
        return "${" in (self.written or "")

    @property
    def is_flat(self) -> bool:
        """One listing holds the files of all its packages."""
        return self.role == "find-links" or self.table.get("format") == "flat"

    @property
    def is_committed(self) -> bool:
        return self.origin is not None and self.origin.committed

    @property
    def is_personal(self) -> bool:
        """Only this shell or this user names it."""
        return self.origin is not None and not self.origin.committed


PUBLIC_INDEX = PackageIndex(None, "default")


@dataclass(frozen=True)
class Route:
    """The indexes that one package is sent to."""

    indexes: tuple[PackageIndex, ...]
    partial: bool = False
    """Under some marker or extra, the package still comes from the ordinary indexes."""


@dataclass(frozen=True)
class IndexView:
    """Which indexes serve which packages, in what order, and under which rules."""

    indexes: tuple[PackageIndex, ...] = (PUBLIC_INDEX,)
    """Links first, then the extra indexes by priority, then the default one, then explicit ones."""
    routes: Mapping[str, Route] = field(default_factory=dict)
    proxies: tuple[PackageIndex, ...] = ()
    """Each is asked in the place of the index in its `proxy-for`, which a lock still names."""
    no_index: bool = False
    strategy: str = "first-index"
    torch_backend: str | None = None
    torch_backend_origin: Origin | None = None
    cutoff: str | None = None
    """A UTC timestamp."""
    package_cutoffs: Mapping[str, str | None] = field(default_factory=dict)
    """None exempts the package."""
    only_binary: tuple[str, ...] = ()
    no_binary: tuple[str, ...] = ()
    """Names of packages, or `:all:`."""
    insecure_hosts: tuple[str, ...] = ()
    certificate: str | None = None
    """A file of trusted authorities."""
    settings: Mapping[str, Any] = field(default_factory=dict, repr=False)
    variables: Mapping[str, str] = field(default_factory=dict, repr=False)
    arguments: tuple[str, ...] = ()
    """What else of uv's settings, variables and arguments the lock gets. Only uv reads these."""
    settings_file: Path | None = None
    """The project's own uv.toml or pyproject.toml."""

    @property
    def searches_all(self) -> bool:
        """Every index adds its releases, as in pip. Else the first that has the package wins."""
        return self.strategy != "first-index"

    @property
    def ordinary(self) -> tuple[PackageIndex, ...]:
        """Those that are asked for a package that isn't routed."""
        roles = ("find-links",) if self.no_index else ("find-links", "extra", "default")
        return tuple(index for index in self.indexes if index.role in roles)

    @property
    def all_indexes(self) -> list[PackageIndex]:
        routed = [index for route in self.routes.values() for index in route.indexes]
        return [*routed, *self.indexes]

    def indexes_for(self, package: str) -> tuple[PackageIndex, ...]:
        route = self.routes.get(package)
        if route is None:
            return self.ordinary
        return (*route.indexes, *self.ordinary) if route.partial else route.indexes

    def ends_search(self, package: str, index: PackageIndex) -> bool:
        """Whether uv asks no further once this index has listed the package."""
        route = self.routes.get(package)
        is_routed = route is not None and index in route.indexes
        return not (self.searches_all or is_routed or index.role == "find-links")

    def cutoff_for(self, package: str, index: PackageIndex) -> str | None:
        if package in self.package_cutoffs:
            return self.package_cutoffs[package]
        of_packages = index.table.get("exclude-newer-package", {})
        of_index = of_packages.get(package, index.table.get("exclude-newer"))
        return self.cutoff if of_index is None else cutoff_timestamp(of_index)

    def asked_for(self, index: PackageIndex) -> PackageIndex:
        """The index itself, or the proxy that stands in for it."""
        for proxy in self.proxies:
            upstream = index_address(str(proxy.table.get("proxy-for")))
            is_public = upstream == "pypi" and index.address == PUBLIC_INDEX.address
            if is_public or upstream in (index.name, index.address):
                return proxy
        return index

    def may_build(self, package: str) -> bool:
        return not {package, ":all:"} & set(self.only_binary) or package in self.no_binary
