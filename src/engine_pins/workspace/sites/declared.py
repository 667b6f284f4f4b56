"""Which version of a package a repository is at, where no lock says."""

import re
from pathlib import PurePosixPath

from engine_pins.workspace.files import Files
from engine_pins.workspace.model import Workspace
from engine_pins.workspace.sites.find import find_sites
from engine_pins.workspace.sites.site import Site
from engine_pins.workspace.sites.versions import VERSION, as_version

_PROJECT_FILE = (
    r"pyproject\.toml|pixi\.toml|Pipfile|setup\.(?:py|cfg)"
    r"|(?:requirements/[^/]*|[^/]*(?:requirements|constraints)[^/]*)\.(?:txt|in)"
)
_SIDE_FOLDER = (
    r"(?i)\.?(?:archived?|attic|deprecated?|legacy|old|experimental|vendor|third[-_]?party"
    r"|examples?|samples?|tutorials?|docs?|tests?|testdata|benchmarks?)"
)


def declared_versions(workspace: Workspace, files: Files, package: str) -> tuple[str, ...]:
    """The newest version that the most telling sites name, or none.

    Old images and examples pile up in a repository, so the most frequent version proves nothing.
    """
    ranked = []
    for site in find_sites(files, package).sites:
        if version := _version_in_use(site):
            ranked.append((_weight(site, files.name(site.path)), as_version(version), version))
    return (max(ranked)[-1],) if ranked else ()


def is_project_file(name: str) -> bool:
    """Whether this path, from the root, is where the repository declares what it needs."""
    return re.fullmatch(_PROJECT_FILE, name) is not None


def _version_in_use(site: Site) -> str | None:
    if not site.is_range:
        return site.version
    ends: list[str] = re.findall(rf"[<>~]=({VERSION})", site.value)
    return max(ends, key=as_version, default=None)


def _weight(site: Site, name: str) -> tuple[bool, ...]:
    """What makes a site tell more than another, the weightiest first."""
    is_floor = site.is_range and "<=" not in site.value
    is_aside = any(re.fullmatch(_SIDE_FOLDER, part) for part in PurePosixPath(name).parent.parts)
    is_projects_pin = is_project_file(name) and not site.is_range
    is_variant = site.kind == "version" and site.why_manual is not None
    return is_projects_pin, not is_floor, not is_aside, not is_variant
