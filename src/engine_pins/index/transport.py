"""Downloads that retry, stop at a size limit, and fail as CouldNotLook."""

import io
import threading
from collections import Counter
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from time import sleep
from typing import IO, TYPE_CHECKING, NamedTuple

from engine_pins.findings import CouldNotLook
from engine_pins.index.access import Access
from engine_pins.index.credentials import Credentials
from engine_pins.index.urls import is_local, local_path, origin, shown
from engine_pins.index.view import IndexView

if TYPE_CHECKING:
    from engine_pins.index.session import Session

DEFAULT_RETRIES = 3
DEFAULT_TIMEOUT = 30
MAX_RETRY_DELAY = 10
MAX_UNANSWERED = 8
"""After this many tries in a row without an answer, a host is down for the rest of the run."""

NOT_CACHED = "it is not in the cache, and this run is offline"

_FIRST_RETRY_DELAY = 0.25
_CHUNK_BYTES = 256 * 1024
_PASSING_STATUSES = (408, 425, 429)
_ADVICE = {
    401: ": it needs credentials, or refused the ones given",
    403: ": access is forbidden",
    429: ": too many requests",
}


class TooLarge(CouldNotLook):
    """A download is over its limit."""

    def __init__(self, url: str, limit: int) -> None:
        super().__init__(shown(url), f"it is over the limit of {limit >> 20} MB")


@dataclass
class Trust:
    """What the locks' own settings add to the user's: `--trusted-host`, and pip's `cert`."""

    insecure_hosts: tuple[str, ...] = ()
    certificate: str | None = None


class Reply(NamedTuple):
    """A server's answer."""

    status: int
    url: str
    """After redirects."""
    headers: Mapping[str, str]
    body: bytes = b""


class Transport:
    """All of a run's downloads. Thread-safe."""

    def __init__(self, access: Access) -> None:
        self.access = access
        self.credentials = Credentials(access)
        self.trust = Trust()
        self.bytes_downloaded = 0
        self._retries = _number(access.setting("UV_HTTP_RETRIES"), DEFAULT_RETRIES)
        self._timeout = _number(access.setting("UV_HTTP_TIMEOUT"), 0) or DEFAULT_TIMEOUT
        self._unanswered: Counter[object] = Counter()
        self._session: Session | None = None
        self._lock = threading.Lock()

    def learn(self, view: IndexView) -> None:
        """Take the logins and the trust that a lock's settings give."""
        for index in reversed([*view.proxies, *view.all_indexes]):
            self.credentials.learn(index)
        with self._lock:
            self.trust.insecure_hosts = (*{*self.trust.insecure_hosts, *view.insecure_hosts},)
            self.trust.certificate = view.certificate or self.trust.certificate

    def get(
        self,
        url: str,
        limit: int,
        headers: Mapping[str, str] | None = None,
        tolerate: Collection[int] = (),
    ) -> Reply:
        """Any status but 200 and those to `tolerate` is an error."""
        body = io.BytesIO()
        reply = self.download(url, body, limit, headers, tolerate)
        return reply._replace(body=body.getvalue())

    def has_file(self, url: str) -> bool:
        """Without reading it. A web page in its place, such as a login form, is no file."""
        if is_local(url):
            return local_path(url).is_file()
        # Object stores answer 403 for what they lack.
        reply = self.download(url, None, 0, tolerate=(403, 404, 410))
        return reply.status == 200 and "html" not in reply.headers.get("Content-Type", "")

    def download(
        self,
        url: str,
        sink: IO[bytes] | None,
        limit: int,
        headers: Mapping[str, str] | None = None,
        tolerate: Collection[int] = (),
    ) -> Reply:
        if sink and is_local(url):
            return _copy_local(url, sink, limit, tolerate)
        if self.access.offline:
            raise CouldNotLook(shown(url), NOT_CACHED)
        url = self.credentials.take_from(url)
        host = origin(url)
        why, delay = "the host has stopped answering", 0.0
        for attempt in range(self._retries + 1):
            if self._unanswered[host] >= MAX_UNANSWERED:
                break
            sleep(min(delay, MAX_RETRY_DELAY))
            delay = _FIRST_RETRY_DELAY * 2 ** min(attempt, 8)
            try:
                reply = self._try(url, sink, limit, headers or {})
            except (ConnectionError, TimeoutError) as error:
                why = str(error)
                self._unanswered[host] += not isinstance(error, ConnectionResetError)
                continue
            self._unanswered[host] = 0
            if reply.status == 200 or reply.status in tolerate:
                return reply
            why = f"the index answered {reply.status}{_ADVICE.get(reply.status, '')}"
            if reply.status < 500 and reply.status not in _PASSING_STATUSES:
                break
            if (asked := _number(reply.headers.get("Retry-After"), -1)) >= 0:
                delay = asked
        raise CouldNotLook(shown(url), why)

    def _try(
        self, url: str, sink: IO[bytes] | None, limit: int, headers: Mapping[str, str]
    ) -> Reply:
        with self._connect().get(url, headers) as response:
            if sink is None:
                return Reply(response.status_code, response.url, response.headers)
            sink.seek(0)
            sink.truncate()
            if response.status_code in (200, 206):
                if _number(response.headers.get("Content-Length"), 0) > limit:
                    raise TooLarge(url, limit)
                for chunk in response.iter_content(_CHUNK_BYTES):
                    sink.write(chunk)
                    with self._lock:
                        self.bytes_downloaded += len(chunk)
                    if sink.tell() > limit:
                        raise TooLarge(url, limit)
            else:
                # Reading a short error page to its end keeps the connection open for reuse.
                response.raw.read(_CHUNK_BYTES)
            return Reply(response.status_code, response.url, response.headers)

    def _connect(self) -> "Session":
        with self._lock:
            if self._session is None:
                from engine_pins.index.session import Session

                self._session = Session(self.access, self.credentials, self.trust, self._timeout)
            return self._session


def _copy_local(url: str, sink: IO[bytes], limit: int, tolerate: Collection[int]) -> Reply:
    try:
        with open(local_path(url), "rb") as file:
            while chunk := file.read(_CHUNK_BYTES):
                sink.write(chunk)
                if sink.tell() > limit:
                    raise TooLarge(url, limit)
    except OSError as error:
        if isinstance(error, FileNotFoundError) and 404 in tolerate:
            return Reply(404, url, {})
        raise CouldNotLook(url, error.strerror or "it can't be read") from error
    return Reply(200, url, {})


def _number(text: str | None, default: int) -> int:
    return int(text) if text and text.isdecimal() and len(text) < 19 else default
