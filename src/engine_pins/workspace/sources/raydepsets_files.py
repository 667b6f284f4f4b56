"""Finding raydepsets' configs. Reading one needs YAML, which other repositories are spared."""

import re
from pathlib import Path

from engine_pins.formats.text import read_text
from engine_pins.workspace.sources.draft import Draft, Loader, Search
from engine_pins.workspace.sources.uv_hooks import PRE_COMMIT_CONFIG

_SUFFIX = ".depsets.yaml"


def _load(search: Search) -> list[Draft]:
    named = search.config
    if named and named.suffix in (".yaml", ".yml") and named.name != PRE_COMMIT_CONFIG:
        only, configs = named, sorted({named, *named.parent.glob(f"*{_SUFFIX}")})
    else:
        only, configs = None, [path for path in search.paths if path.name.endswith(_SUFFIX)]
    drafts = []
    for folder in dict.fromkeys(path.parent for path in configs):
        from engine_pins.workspace.sources.raydepsets import load_raydepsets

        drafts += load_raydepsets([path for path in configs if path.parent == folder], search, only)
    return drafts


def _marks_root(folder: Path) -> bool:
    """A config's paths are relative to the root, which may lie further up."""
    for config in folder.glob(f"*{_SUFFIX}"):
        named = re.findall(r"[\w./-]+\.(?:txt|in|lock)\b", read_text(config).content)
        if any((folder / name).is_file() for name in named if not name.startswith("/")):
            return True
    return False


LOADER = Loader(
    _load,
    wants=lambda name: name.endswith(_SUFFIX),
    marks_root=_marks_root,
    marks_checkout=lambda path: path.name.endswith(_SUFFIX),
)
