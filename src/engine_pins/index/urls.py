"""URLs with and without their secrets."""

import re
from pathlib import Path
from urllib.parse import urlsplit

from engine_pins.findings import CouldNotLook

_USERINFO = re.compile(r"(?<=://)[^/?#]*@")


def without_credentials(url: str) -> str:
    return _USERINFO.sub("", url, count=1) if "@" in url else url


def shown(url: str) -> str:
    """The URL for a message or the cache. A query may be a signature, so it goes too."""
    return without_credentials(url).partition("?")[0]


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
