"""Which user name and password belong to a URL."""

import netrc
import os
import re
import subprocess
import threading
from functools import cached_property
from itertools import takewhile
from urllib.parse import quote, unquote, urlsplit

from engine_pins.index.access import Access
from engine_pins.index.urls import origin, without_credentials
from engine_pins.index.uv_config import stored_logins

Login = tuple[str, str]

_KEYRING_TIMEOUT = 60


class Credentials:
    """A login given for an index goes to that index's scheme, host and port, and to no other."""

    def __init__(self, access: Access) -> None:
        self._access = access
        self._logins: dict[object, dict[str, Login]] = {}
        """By origin, then by the URL that they came with."""
        self._from_keyring: dict[tuple[str, str], str] = {}
        self._lock = threading.Lock()
        for url, user, password in stored_logins(access.environ):
            self._remember(url, (user, password))
        for index in reversed(access.indexes):
            url = self.take_from(index.url)
            prefix = "UV_INDEX_" + re.sub(r"\W", "_", index.name or "").upper()
            user = access.environ.get(f"{prefix}_USERNAME", "")
            password = access.environ.get(f"{prefix}_PASSWORD", "")
            if user or password:
                self._remember(url, (user, password))

    def take_from(self, url: str) -> str:
        """Remember the URL's own credentials, and return it without them."""
        bare = without_credentials(url)
        if bare != url:
            origin(url)  # Refuses a URL that can't be split.
            user, _, password = urlsplit(url).netloc.rpartition("@")[0].partition(":")
            self._remember(bare, (unquote(user), unquote(password)))
        return bare

    def login(self, url: str, *, redirected: bool = False) -> Login | None:
        login = self._given(url)
        if login and not login[1] and self._access.setting("UV_KEYRING_PROVIDER") == "subprocess":
            return login[0], self._keyring_password(urlsplit(url).netloc, login[0])
        if login and login[1]:
            return login
        # netrc's `default` entry fits every host, so a redirect must not attract it.
        fallback = None if redirected else self._netrc.get("default")
        entry = self._netrc.get(urlsplit(url).hostname or "", fallback)
        if entry and (not login or login[0] == entry[0]):
            return entry[0], entry[2] or ""
        return login

    def put_into(self, url: str) -> str:
        """The URL with the login that uv could not find by itself."""
        login = self._given(url)
        if not login:
            return url
        userinfo = ":".join(quote(part, safe="") for part in login).removesuffix(":")
        return url.replace("://", f"://{userinfo}@", 1)

    def _remember(self, url: str, login: Login) -> None:
        with self._lock:
            known = self._logins.setdefault(origin(url), {})
            # A user name alone, as in `https://me@host`, picks a password given elsewhere.
            if login[1] or not any(user == login[0] for user, _ in known.values()):
                known[url] = login

    def _given(self, url: str) -> Login | None:
        with self._lock:
            known = self._logins.get(origin(url), {})
            # An index's files often lie outside its own path, so any login of the host will do.
            nearest = max(known, key=lambda index: _shared_segments(index, url), default=None)
            return known[nearest] if nearest else None

    @cached_property
    def _netrc(self) -> dict[str, tuple[str, str | None, str | None]]:
        default = "~/_netrc" if os.name == "nt" else "~/.netrc"
        for path in filter(None, (self._access.environ.get("NETRC"), "~/.netrc", default)):
            try:
                return dict(netrc.netrc(os.path.expanduser(path)).hosts)
            except (OSError, ValueError, netrc.NetrcParseError):
                continue  # As uv does. The parser's message could quote a password.
        return {}

    def _keyring_password(self, host: str, user: str) -> str:
        with self._lock:
            if (host, user) not in self._from_keyring:
                try:
                    password = subprocess.check_output(
                        ["keyring", "get", "--", host, user],
                        stdin=subprocess.DEVNULL,
                        stderr=subprocess.DEVNULL,
                        text=True,
                        timeout=_KEYRING_TIMEOUT,
                    )
                except (OSError, subprocess.SubprocessError):
                    password = ""
                self._from_keyring[host, user] = password.rstrip("\r\n")
            return self._from_keyring[host, user]


def _shared_segments(first: str, second: str) -> int:
    pairs = zip(first.split("/"), second.split("/"), strict=False)
    return len(list(takewhile(lambda pair: pair[0] == pair[1], pairs)))
