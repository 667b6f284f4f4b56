"""How this user reaches any index: proxies, certificates, logins and the cache."""

import os
import sys
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from engine_pins.formats.text import absolute
from engine_pins.index.uv_config import Section, is_on, read_uv_config
from engine_pins.index.uv_names import Effect, effect_of, variable_for
from engine_pins.workspace.files import Files

_FILE_SETTINGS: dict[str, type] = {
    "allow-insecure-host": list,
    "cache-dir": str,
    "concurrent-builds": object,
    "concurrent-downloads": object,
    "http-proxy": str,
    "https-proxy": str,
    "keyring-provider": str,
    "native-tls": bool,
    "no-cache": bool,
    "no-proxy": list,
    "offline": bool,
    "system-certs": bool,
    "tls-ca-store": object,
}
_IRREGULAR_VARIABLES = {
    "allow-insecure-host": "UV_INSECURE_HOST",
    "http-proxy": "HTTP_PROXY",
    "https-proxy": "HTTPS_PROXY",
    "no-proxy": "NO_PROXY",
}
# uv runs in other folders than the user's.
_PATH_VARIABLES = ("UV_CACHE_DIR", "UV_CONFIG_FILE", "UV_CREDENTIALS_DIR")


@dataclass(frozen=True)
class Access:
    """The settings that hold for the whole run. Variables may hold credentials."""

    root: Path
    offline: bool
    environ: Mapping[str, str] = field(repr=False)
    from_files: Mapping[str, str] = field(repr=False)
    """Settings of uv's configuration files, as the variables that mean the same."""
    fresh: bool = False
    """The run looks for new releases, so no cached page will do."""

    def setting(self, variable: str) -> str | None:
        """Proxy variables come in either case."""
        given = self.environ.get(variable) or self.environ.get(variable.lower())
        return given or self.from_files.get(variable)

    @property
    def uses_system_certificates(self) -> bool:
        if stores := self.setting("UV_TLS_CA_STORE"):
            return "system" in stores.split(",")
        if switch := self.setting("UV_SYSTEM_CERTS") or self.setting("UV_NATIVE_TLS"):
            return is_on(switch)
        return sys.platform in ("darwin", "win32")

    def uv_environment(self, *, project_settings: bool = False) -> dict[str, str]:
        """The environment for a uv that reads no configuration file of the user's.

        With `project_settings` it is for one that reads them, as it would in the user's shell.
        """
        environment = {}
        for name, value in self.environ.items():
            effect = effect_of(name) if name.startswith("UV_") else Effect.REACH
            if effect is Effect.REACH or (project_settings and effect is not Effect.NONE):
                environment[name] = value
        if not project_settings:
            environment |= {name: self.setting(name) or "" for name in self.from_files}
        environment["UV_OFFLINE"] = str(int(self.offline))
        return environment


def load_access(root: Path, *, offline: bool = False, fresh: bool = False) -> Access:
    environ = dict(os.environ)
    for name in filter(environ.get, _PATH_VARIABLES):
        environ[name] = str(absolute(environ[name]))
    from_files: dict[str, str] = {}
    for section in reversed(read_uv_config(root, Files(root), environ)):
        from_files |= _as_variables(section) | _as_variables(section.pip())
    offline = offline or is_on(environ.get("UV_OFFLINE") or from_files.get("UV_OFFLINE"))
    return Access(root, offline, environ, from_files, fresh)


def _as_variables(section: Section) -> dict[str, str]:
    variables = {}
    for name, kind in _FILE_SETTINGS.items():
        value = section.get(name, kind)
        if value is None:
            continue
        if isinstance(value, list):
            separator = " " if name == "allow-insecure-host" else ","
            value = separator.join(map(str, value))
        elif kind is bool:
            value = int(value)
        elif name == "cache-dir":
            value = absolute(value, section.path.parent)
        variables[_IRREGULAR_VARIABLES.get(name) or variable_for(name)] = str(value)
    return variables
