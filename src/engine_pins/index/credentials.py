"""Which user name and password belong to a URL."""

import netrc
import os
import re
import subprocess
import threading
from functools import cached_property
from itertools import takewhile
from urllib.parse import quote, unquote, urlsplit

from engine_pins.formats.urls import without_login
from engine_pins.index.access import Access
from engine_pins.index.urls import origin
from engine_pins.index.uv_config import stored_logins
from engine_pins.index.view import PackageIndex

Login = tuple[str, str]

_KEYRING_TIMEOUT = 60


class Credentials:
    """A login given for an index goes to that index's scheme, host and port, and to no other."""

    def __init__(self, access: Access) -> None:
        self._access = access
        self._logins: dict[object, dict[str, Login]] = {}
        """By origin, then by the URL that they came with."""
        self._policies: dict[str, str] = {}
        """The `authenticate` setting, by the start of the URLs that it holds for."""
        self._from_keyring: dict[tuple[str, str], str] = {}
        self._lock = threading.Lock()
        for url, user, password in stored_logins(access.environ):
            self._remember(url, (user, password))

    def learn(self, index: PackageIndex) -> None:
        """Remember the login in an index's URL or in its variables, and when it wants one."""
        if index.url is None:
            return
        url = self.take_from(index.url)
        prefix = "UV_INDEX_" + re.sub(r"\W", "_", index.name or "").upper()
        user = self._access.environ.get(f"{prefix}_USERNAME", "")
        password = self._access.environ.get(f"{prefix}_PASSWORD", "")
        if user or password:
            self._remember(url, (user, password))
        if policy := index.table.get("authenticate"):
            self._policies[url.rstrip("/").removesuffix("/simple") + "/"] = policy

    def take_from(self, url: str) -> str:
        """Remember the URL's own credentials, and return it without them."""
        bare = without_login(url)
        if bare != url:
            origin(url)  # Refuses a URL that can't be split.
            user, _, password = urlsplit(url).netloc.rpartition("@")[0].partition(":")
            self._remember(bare, (unquote(user), unquote(password)))
        return bare

    def login(self, url: str) -> Login | None:
        """The login that a request carries from the start."""
        policy = self._policy(url)
        if policy == "never":
            return None
        login = self._given(url)
        if login is None:
            return self._from_netrc(url) if policy == "always" else None
        user, password = login
        if password:
            return login
        if self._access.setting("UV_KEYRING_PROVIDER") == "subprocess":
            return user, self._keyring_password(urlsplit(url).netloc, user)
        from_netrc = self._from_netrc(url)
        return from_netrc if from_netrc and from_netrc[0] == user else login

    def login_when_refused(self, url: str, *, redirected: bool) -> Login | None:
        """As in uv, a login of .netrc goes only to a server that has refused to do without."""
        if self._policy(url) == "never":
            return None
        # The `default` entry fits every host, so a redirect must not attract it.
        return self._from_netrc(url, or_default=not redirected)

    def accepted(self, url: str, login: Login) -> None:
        """Later requests to this host carry the login from the start."""
        self._remember(url, login)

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

    def _policy(self, url: str) -> str:
        policies = list(self._policies.items())
        return next((policy for start, policy in policies if url.startswith(start)), "auto")

    def _from_netrc(self, url: str, *, or_default: bool = True) -> Login | None:
        entry = self._netrc.get(urlsplit(url).hostname or "")
        if entry is None and or_default:
            entry = self._netrc.get("default")
        return entry and (entry[0], entry[2] or "")

    @cached_property
    def _netrc(self) -> dict[str, tuple[str, str | None, str | None]]:
        named = self._access.environ.get("NETRC")
        usual = ["~/.netrc", "~/_netrc"] if os.name == "nt" else ["~/.netrc"]
        for path in [named] if named else usual:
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
