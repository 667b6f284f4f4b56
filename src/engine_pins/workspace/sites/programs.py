"""Programs, notebooks and other settings files. Little in them is sure enough to edit."""

import re
from collections.abc import Iterator

from engine_pins.workspace.sites.scripts import script_sites
from engine_pins.workspace.sites.site import Site
from engine_pins.workspace.sites.site_file import SiteFile
from engine_pins.workspace.sites.supported_ranges import tested_caps
from engine_pins.workspace.sites.versions import VERSION

_SETTINGS_SUFFIXES = (".toml", ".conf")
_NOT_EDITED = "`pins` does not edit this kind of file"


def program_sites(file: SiteFile) -> Iterator[Site]:
    if file.path.suffix == ".py":
        yield from tested_caps(file)
    for site in script_sites(file):
        is_setting = site.kind == "url" and file.path.suffix in _SETTINGS_SUFFIXES
        if is_setting or site.kind == "supported":
            yield site
        elif site.is_range:
            yield from _cap_of_range(file, site)
        elif site.version or site.kind == "foreign":
            yield site._replace(kind="mention", url=None, why_manual=site.why_manual or _NOT_EDITED)


def _cap_of_range(file: SiteFile, site: Site) -> Iterator[Site]:
    """`require("vllm>=0.10,<=0.27.1")`. A floor alone guards a feature, and stays."""
    cap = re.compile(rf"(<=?) *v?({VERSION})").search(file.code, site.start, site.end)
    if cap:
        yield file.site("supported", site.shown, cap.span(2), cap[1] + cap[2])
