"""The parts of a URL, and what a message may show of it."""

import os
from pathlib import Path
from urllib.parse import urlsplit

from engine_pins.findings import CouldNotLook
from engine_pins.formats.text import absolute
from engine_pins.formats.urls import without_login


def as_url(location: str, base: Path) -> str:
    """An index may be given as a folder."""
    is_url = "://" in location or location.startswith("file:")
    return location if is_url else absolute(os.path.expanduser(location), base).as_uri()


def shown(url: str) -> str:
    """The URL for a message or the cache. A query may be a signature, so it goes too."""
    return without_login(url).partition("?")[0]


def origin(url: str) -> tuple[str, str | None, int]:
    try:
        parts = urlsplit(url)
        return parts.scheme, parts.hostname, parts.port or (443 if parts.scheme == "https" else 80)
    except ValueError:
        # There is no telling where its password ends.
        why = "this is not a valid URL; special characters in a password need %-escapes"
        raise CouldNotLook(shown(url.rpartition("@")[2]), why) from None


def is_local(url: str) -> bool:
    return url.lstrip().lower().startswith("file:")


def local_path(url: str) -> Path:
    from urllib.request import url2pathname

    parts = urlsplit(url)
    share = "" if parts.netloc in ("", "localhost") else f"//{parts.netloc}"
    return Path(url2pathname(share + parts.path))
