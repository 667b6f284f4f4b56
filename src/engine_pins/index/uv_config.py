"""The settings in uv's own configuration files that say how to reach an index."""

import os
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal

from engine_pins.findings import InputError
from engine_pins.formats.text import absolute, read_text
from engine_pins.formats.toml import KeyLines, load_toml

Role = Literal["extra", "default", "find-links", "explicit"]

# Each setting's type, and the variable that says the same to a `uv --no-config`.
_VARIABLES: dict[str, tuple[type, str]] = {
    "allow-insecure-host": (list, "UV_INSECURE_HOST"),
    "cache-dir": (str, "UV_CACHE_DIR"),
    "http-proxy": (str, "HTTP_PROXY"),
    "https-proxy": (str, "HTTPS_PROXY"),
    "keyring-provider": (str, "UV_KEYRING_PROVIDER"),
    "native-tls": (bool, "UV_NATIVE_TLS"),
    "no-cache": (bool, "UV_NO_CACHE"),
    "no-proxy": (list, "NO_PROXY"),
    "offline": (bool, "UV_OFFLINE"),
    "system-certs": (bool, "UV_SYSTEM_CERTS"),
}
_TYPE_NAMES = {list: "a list", str: "a string", bool: "true or false", dict: "a table"}


@dataclass(frozen=True, slots=True)
class UserIndex:
    url: str = field(repr=False)
    role: Role
    name: str | None = None


@dataclass
class UvConfig:
    """What is read first wins, and lists of indexes add up."""

    indexes: list[UserIndex] = field(default_factory=list)
    variables: dict[str, str] = field(default_factory=dict, repr=False)


def read_uv_config(root: Path, environ: Mapping[str, str]) -> UvConfig:
    config = UvConfig()
    for path, table in _tables(root, environ):
        # `uv pip` prefers its own section.
        for section in (_setting(table, "pip", dict, path) or {}, table):
            config.indexes += _indexes(section, path)
            config.variables = {**dict(_variables(section, path)), **config.variables}
    return config


def stored_logins(environ: Mapping[str, str]) -> Iterator[tuple[str, str, str]]:
    """The URL, user name and password of each `uv auth login`."""
    if os.name == "nt":
        data = environ.get("APPDATA", "")
    else:
        data = environ.get("XDG_DATA_HOME") or os.path.expanduser("~/.local/share")
    folder = environ.get("UV_CREDENTIALS_DIR") or os.path.join(data, "uv", "credentials")
    if os.path.isfile(path := absolute("credentials.toml", Path(folder))):
        for entry in _setting(load_toml(read_text(path), path), "credential", list, path) or ():
            if isinstance(entry, dict) and {"service", "password"} <= entry.keys():
                yield str(entry["service"]), str(entry.get("username", "")), str(entry["password"])


def is_on(value: str | None) -> bool:
    return (value or "").lower() in ("1", "true", "t", "yes", "y", "on")


def as_url(location: str, base: Path) -> str:
    """An index may be given as a folder."""
    is_url = "://" in location or location.startswith("file:")
    return location if is_url else absolute(os.path.expanduser(location), base).as_uri()


def _tables(root: Path, environ: Mapping[str, str]) -> Iterator[tuple[Path, dict[str, Any]]]:
    if named := environ.get("UV_CONFIG_FILE"):
        paths = [absolute(named)]
    elif is_on(environ.get("UV_NO_CONFIG")):
        return
    else:
        if project := _project_table(root):
            yield project
        paths = _user_and_system_files(environ)
    for path in paths:
        yield path, load_toml(read_text(path), path)


def _project_table(root: Path) -> tuple[Path, dict[str, Any]] | None:
    for folder in (root, *root.parents):
        if os.path.isfile(path := folder / "uv.toml"):
            return path, load_toml(read_text(path), path)
        if os.path.isfile(path := folder / "pyproject.toml"):
            text = read_text(path)
            tool = load_toml(text, path).get("tool") if "uv" in text.content else None
            if isinstance(tool, dict) and "uv" in tool:
                return path, _setting(tool, "uv", dict, path)
    return None


def _user_and_system_files(environ: Mapping[str, str]) -> list[Path]:
    if os.name == "nt":
        user, system = [environ.get("APPDATA", "")], [environ.get("PROGRAMDATA", "")]
    else:
        user = [environ.get("XDG_CONFIG_HOME") or os.path.expanduser("~/.config")]
        system = [*(environ.get("XDG_CONFIG_DIRS") or "/etc/xdg").split(":"), "/etc"]
    found = []
    for folders in (user, [] if is_on(environ.get("UV_NO_SYSTEM_CONFIG")) else system):
        paths = (Path(folder, "uv", "uv.toml") for folder in folders if folder)
        found += [path for path in paths if os.path.isfile(path)][:1]
    return found


def _indexes(table: dict[str, Any], path: Path) -> Iterator[UserIndex]:
    for entry in _setting(table, "index", list, path) or ():
        if not (isinstance(entry, dict) and isinstance(entry.get("url"), str) and entry["url"]):
            raise _error(path, "index", "each `index` needs a `url`")
        role: Role = "extra"
        if entry.get("explicit"):
            role = "explicit"
        elif entry.get("format") == "flat":
            role = "find-links"
        elif entry.get("default"):
            role = "default"
        yield UserIndex(as_url(entry["url"], path.parent), role, _setting(entry, "name", str, path))
    for url in filter(None, _setting(table, "extra-index-url", list, path) or ()):
        yield UserIndex(as_url(str(url), path.parent), "extra")
    for url in filter(None, _setting(table, "find-links", list, path) or ()):
        yield UserIndex(as_url(str(url), path.parent), "find-links")
    if url := _setting(table, "index-url", str, path):
        yield UserIndex(as_url(url, path.parent), "default")


def _variables(table: dict[str, Any], path: Path) -> Iterator[tuple[str, str]]:
    for key, (kind, variable) in _VARIABLES.items():
        value = _setting(table, key, kind, path)
        if value is None:
            continue
        if kind is list:
            value = ("," if key == "no-proxy" else " ").join(map(str, value))
        elif key == "cache-dir":
            value = absolute(value, path.parent)
        yield variable, str(int(value) if kind is bool else value)


def _setting(table: dict[str, Any], key: str, kind: type, path: Path) -> Any:
    value = table.get(key)
    if value is not None and not isinstance(value, kind):
        raise _error(path, key, f"`{key}` must be {_TYPE_NAMES[kind]}")
    return value


def _error(path: Path, key: str, message: str) -> InputError:
    table = ("tool", "uv") if path.name == "pyproject.toml" else ()
    text = read_text(path)
    settings = load_toml(text, path)
    for name in table:
        settings = settings.get(name, {})
    pip = settings.get("pip") if isinstance(settings, dict) else None
    section = ("pip",) if isinstance(pip, dict) and key in pip else ()
    return InputError.at(path, KeyLines(text).line((*table, *section, key)), message)
