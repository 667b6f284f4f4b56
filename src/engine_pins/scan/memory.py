"""Results kept between runs, under the hashes of all that they were worked out from."""

import hashlib
import json
import sys
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any

from engine_pins.scan.view.installation import Installation


def remembered(
    installation: Installation, kind: str, about: object, compute: Callable[[], Any]
) -> Any:
    """`compute` gives JSON data, and the result always comes back as JSON would give it."""
    store, key = installation.index.cache, json.dumps([_rules(), about])
    if (data := store.get(kind, key)) is None:
        data = json.dumps(compute()).encode()
        # An answer given while a package was out of reach may be a different one next time.
        if not any(failure.could_not_look for failure in installation.failures.values()):
            store.put(kind, key, data)
    return json.loads(data)


def fingerprint(installation: Installation) -> str:
    """Of the scanned files, the other packages' versions and the target."""
    layouts = map(installation.layout, sorted(installation.scanned))
    parts = (
        [layout and layout.archive.key for layout in layouts],
        sorted(installation.versions.items()),
        sorted(installation.index.target.environment().items()),
    )
    return hashlib.sha256(repr(parts).encode()).hexdigest()


@cache
def _rules() -> str:
    """Another parser, or another version of the rules, may answer otherwise."""
    digest = hashlib.sha256(repr(sys.version_info[:2]).encode())
    for path in sorted(Path(__file__).parent.rglob("*.py")):
        if "launch" not in path.parts[-2:]:
            digest.update(path.read_bytes())
    return digest.hexdigest()
