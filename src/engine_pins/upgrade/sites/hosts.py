"""Asking the hosts that a repository names what they have. Each answer is asked for once."""

import os
import re
import subprocess
from functools import cache
from urllib.parse import urljoin

from engine_pins.findings import CouldNotLook
from engine_pins.index.access import Access
from engine_pins.index.pages import Link, parse_links
from engine_pins.index.transport import NOT_CACHED, Transport
from engine_pins.index.urls import is_local, local_path, shown

_MAX_LISTING_BYTES = 32 * 1024 * 1024
_ABSENT = (403, 404, 410)
_GIT_SECONDS = 30
_GIT_FOUND_NOTHING = 2


class Hosts:
    """Every method raises CouldNotLook where the host gives no answer."""

    def __init__(self, access: Access) -> None:
        self._access = access
        self._transport = Transport(access)
        self.has_file = cache(self._transport.has_file)
        self.listing = cache(self._listing)
        self.has_tag = cache(self._has_tag)

    def _listing(self, url: str) -> list[Link]:
        """The links of a page or a folder, made absolute. Empty where there is none."""
        if is_local(url) and (folder := local_path(url)).is_dir():
            return [Link(path.name, path.absolute().as_uri()) for path in sorted(folder.iterdir())]
        reply = self._transport.get(url, _MAX_LISTING_BYTES, tolerate=_ABSENT)
        try:
            links = parse_links(reply.body)
        except ValueError:
            return []
        return [link._replace(href=urljoin(reply.url, link.href)) for link in links]

    def _has_tag(self, repository: str, tag: str) -> bool:
        """A branch of that name will do."""
        if self._access.offline and not is_local(repository):
            raise CouldNotLook(shown(repository), NOT_CACHED)
        command = ["git", "ls-remote", "--exit-code", "--", repository]
        settings = {"GIT_TERMINAL_PROMPT": "0", "GIT_ALLOW_PROTOCOL": "https:http:ssh:git:file"}
        try:
            done = subprocess.run(
                [*command, f"refs/tags/{tag}", f"refs/heads/{tag}"],
                cwd=self._access.root,
                env={**os.environ, **settings},
                stdin=subprocess.DEVNULL,
                capture_output=True,
                timeout=_GIT_SECONDS,
                check=False,
                start_new_session=True,  # Without a terminal, ssh can't ask for a password.
            )
        except subprocess.TimeoutExpired:
            raise CouldNotLook(shown(repository), f"no answer in {_GIT_SECONDS} s") from None
        except OSError as error:
            raise CouldNotLook(shown(repository), f"can't run git: {error.strerror}") from error
        if done.returncode not in (0, _GIT_FOUND_NOTHING):
            raise CouldNotLook(shown(repository), "git can't read it")
        return done.returncode == 0


def listing_beside(file_url: str) -> str:
    """The page that lists a file with its siblings. A GitHub release has one of its own."""
    folder = file_url.rpartition("/")[0]
    release = re.fullmatch(r"(.*/releases)/download/(.+)", folder)
    return f"{release[1]}/expanded_assets/{release[2]}" if release else f"{folder}/"
