"""Which version of a package a repository is at, where no lock says."""

import re
from collections import defaultdict

from engine_pins.workspace.files import Files
from engine_pins.workspace.model import Workspace
from engine_pins.workspace.sites.find import find_sites
from engine_pins.workspace.sites.site import Site
from engine_pins.workspace.sites.versions import VERSION, as_version

_PROJECT_FILE = (
    r"pyproject\.toml|pixi\.toml|Pipfile|setup\.(?:py|cfg)"
    r"|(?:requirements/[^/]*|[^/]*(?:requirements|constraints)[^/]*)\.(?:txt|in)"
)
# A path with such a word, or with a version in it, is off the main road.
_ASIDE = (
    r"(?i)(?<![a-z])(?:archived?|attic|deprecated?|legacy|old|experimental|nightly|vendor|hack"
    r"|examples?|samples?|tutorials?|docs?|tests?|testdata|benchmarks?)(?![a-z])|\d\.\d"
)


def declared_versions(workspace: Workspace, files: Files, package: str) -> tuple[str, ...]:
    """The version that the repository's sites vote for, or none. Of equals the newest wins.

    Old recipes and examples pile up, so each top-level folder votes once for a version.
    """
    votes: dict[str, dict[str, float]] = defaultdict(dict)
    for site in find_sites(files, package).sites:
        if version := _version_in_use(site):
            name = files.name(site.path)
            folder = name.partition("/")[0] if "/" in name else ""
            votes[version][folder] = max(votes[version].get(folder, 0), _weight(site, name))
    if not votes:
        return ()
    return (max(votes, key=lambda version: (sum(votes[version].values()), as_version(version))),)


def is_project_file(name: str) -> bool:
    """Whether this path, from the root, is where the repository declares what it needs."""
    return re.fullmatch(_PROJECT_FILE, name) is not None


def _version_in_use(site: Site) -> str | None:
    if not site.is_range:
        return site.version
    ends: list[str] = re.findall(rf"[<>~]=({VERSION})", site.value)
    return max(ends, key=as_version, default=None)


def _weight(site: Site, name: str) -> float:
    is_floor_alone = site.is_range and not re.search("<|~=", site.value)
    is_variant = site.kind == "version" and site.why_manual is not None
    if is_floor_alone:
        return 0.01 if is_project_file(name) else 0.001
    if re.search(_ASIDE, name):
        return 0.1
    if is_project_file(name) and not site.is_range:
        return 100
    if is_variant:
        return 0.5
    return 1 if "/" in name else 2
