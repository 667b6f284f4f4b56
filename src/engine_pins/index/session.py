"""One HTTP request, with the user's credentials, proxies and certificates.

Only this module imports `requests`, which a run with a warm cache never needs.
"""

import os
import ssl
import warnings
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from functools import cached_property
from typing import Any
from urllib.parse import urljoin, urlsplit

import requests
import urllib3
from requests.adapters import HTTPAdapter
from requests.auth import HTTPBasicAuth

from engine_pins.findings import CouldNotLook
from engine_pins.formats.urls import without_login
from engine_pins.index.access import Access
from engine_pins.index.credentials import Credentials, Login
from engine_pins.index.transport import Trust
from engine_pins.index.urls import origin, shown

MAX_REDIRECTS = 10
_CONNECTIONS_PER_HOST = 32
_CONNECT_TIMEOUT = 10
_REFUSALS = (401, 403, 404)


class _SystemTrust(HTTPAdapter):
    """Has the operating system judge certificates: macOS and Windows keep theirs in no file."""

    def build_connection_pool_key_attributes(
        self, request: requests.PreparedRequest, verify: Any, cert: Any = None
    ) -> Any:
        host, pool = super().build_connection_pool_key_attributes(request, verify, cert)
        if verify is True:
            pool["ssl_context"] = self._context
        return host, pool

    @cached_property
    def _context(self) -> ssl.SSLContext:
        import truststore

        return truststore.SSLContext(ssl.PROTOCOL_TLS_CLIENT)


class Session:
    """A pool of connections. It sends a login, and trusts a certificate, only where uv would."""

    def __init__(
        self, access: Access, credentials: Credentials, trust: Trust, timeout: float
    ) -> None:
        self._trust = trust
        self._access = access
        self._credentials = credentials
        self._timeout = timeout
        self._session = requests.Session()
        self._session.trust_env = False
        self._session.headers["User-Agent"] = "engine-pins"
        self._session.cert = access.setting("SSL_CLIENT_CERT")
        secure = _SystemTrust if access.uses_system_certificates else HTTPAdapter
        self._session.mount("https://", secure(pool_maxsize=_CONNECTIONS_PER_HOST))
        self._session.mount("http://", HTTPAdapter(pool_maxsize=_CONNECTIONS_PER_HOST))

    @contextmanager
    def get(self, url: str, headers: Mapping[str, str]) -> Iterator[requests.Response]:
        """Raises ConnectionError or TimeoutError where another try may help.

        The library's own messages quote URLs and proxies whole, so none is passed on.
        """
        try:
            response = self._follow(url, headers)
        except requests.Timeout:
            raise TimeoutError(f"no answer in {self._timeout:g} s") from None
        except requests.exceptions.SSLError as error:
            if "CERTIFICATE" not in str(error).upper():
                raise ConnectionRefusedError("the TLS handshake failed") from None
            why = "its certificate is not trusted; SSL_CERT_FILE names your authority's"
            raise CouldNotLook(shown(url), why) from None
        except requests.exceptions.ProxyError:
            raise ConnectionRefusedError("can't connect through the proxy") from None
        except requests.ConnectionError:
            raise ConnectionRefusedError("can't connect") from None
        except (OSError, ValueError, urllib3.exceptions.HTTPError) as error:
            why = f"the URL, proxy or certificate file can't be used ({type(error).__name__})"
            raise CouldNotLook(shown(url), why) from None
        try:
            with response:
                yield response
        except (requests.RequestException, urllib3.exceptions.HTTPError):
            raise ConnectionResetError("the reply was cut short") from None

    def _follow(self, url: str, headers: Mapping[str, str]) -> requests.Response:
        """Follow redirects here, so that each hop gets its own host's credentials or none."""
        hop = url
        for _ in range(MAX_REDIRECTS + 1):
            response = self._with_login(hop, headers, redirected=origin(hop) != origin(url))
            if not response.is_redirect:
                return response
            response.close()
            hop = self._credentials.take_from(urljoin(hop, response.headers["Location"]))
        raise CouldNotLook(shown(url), f"it redirects more than {MAX_REDIRECTS} times")

    def _with_login(
        self, url: str, headers: Mapping[str, str], *, redirected: bool
    ) -> requests.Response:
        login = self._credentials.login(url)
        response = self._send(url, headers, login)
        if login or response.status_code not in _REFUSALS:
            return response
        login = self._credentials.login_when_refused(url, redirected=redirected)
        if login is None:
            return response
        response.close()
        response = self._send(url, headers, login)
        if response.ok:
            self._credentials.accepted(url, login)
        return response

    def _send(self, url: str, headers: Mapping[str, str], login: Login | None) -> requests.Response:
        return self._session.get(
            url,
            headers=headers,
            auth=HTTPBasicAuth(login[0].encode(), login[1].encode()) if login else None,
            proxies=self._proxies(url),
            verify=self._authorities(url),
            timeout=(min(_CONNECT_TIMEOUT, self._timeout), self._timeout),
            allow_redirects=False,
            stream=True,
        )

    def _proxies(self, url: str) -> dict[str, str]:
        scheme, setting = urlsplit(url).scheme, self._access.setting
        proxy = setting(f"{scheme.upper()}_PROXY") or setting("ALL_PROXY")
        exempt = setting("NO_PROXY")
        if not proxy or exempt == "*" or requests.utils.should_bypass_proxies(url, exempt):
            return {}
        return {scheme: proxy}

    def _authorities(self, url: str) -> str | bool:
        setting, parts = self._access.setting, urlsplit(without_login(url))
        insecure = [*(setting("UV_INSECURE_HOST") or "").split(), *self._trust.insecure_hosts]
        if {parts.hostname, parts.netloc} & {host.split("://")[-1].strip("/") for host in insecure}:
            warnings.simplefilter("ignore", urllib3.exceptions.InsecureRequestWarning)
            return False
        places = [setting(name) for name in ("SSL_CERT_FILE", "SSL_CERT_DIR", "REQUESTS_CA_BUNDLE")]
        places.append(self._trust.certificate)
        return next((place for place in places if place and os.path.exists(place)), True)
