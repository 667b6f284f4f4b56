"""The one way to take the login out of a URL."""

import re


def without_login(url: str) -> str:
    """Without the user name and password, whether they are written out or as `${VAR}`."""
    return re.sub(r"(?<=://)[^/]*@", "", url, count=1) if "@" in url else url


def index_address(url: str) -> str:
    """An index's URL in the spelling that locks show, and by which two are compared."""
    return without_login(url).rstrip("/")
