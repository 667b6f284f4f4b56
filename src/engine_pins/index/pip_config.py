"""pip's settings, which a lock of pip-compile gets."""

import configparser
import os
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import NamedTuple

from engine_pins.findings import InputError
from engine_pins.formats.text import absolute, to_lf
from engine_pins.index.view import Origin
from engine_pins.workspace.files import Files


class PipSetting(NamedTuple):
    """One value of pip.conf, or of a `PIP_` variable."""

    value: str
    origin: Origin


def read_pip_config(files: Files, environ: Mapping[str, str]) -> dict[str, PipSetting]:
    """By the option's name without its dashes. What pip reads later wins."""
    settings: dict[str, PipSetting] = {}
    parsers = {path: _parse(path, files) for path in _paths(files, environ) if files.exists(path)}
    for section in ("global", "install"):
        for path, parser in parsers.items():
            for key, value in parser.items(section) if parser.has_section(section) else ():
                if value:
                    settings[_option(key)] = PipSetting(value, Origin(path))
    for variable, value in environ.items():
        if variable.startswith("PIP_") and value:
            settings[_option(variable.removeprefix("PIP_"))] = PipSetting(value, Origin(variable))
    return settings


def _paths(files: Files, environ: Mapping[str, str]) -> Iterator[Path]:
    from platformdirs import site_config_dir, user_config_path

    named = environ.get("PIP_CONFIG_FILE")
    if named == os.devnull:
        return
    name = "pip.ini" if os.name == "nt" else "pip.conf"
    for folder in site_config_dir("pip", appauthor=False, multipath=True).split(os.pathsep):
        yield Path(folder, name)
    yield absolute("/etc/pip.conf")
    if not (named and files.exists(absolute(named))):
        yield Path.home() / ("pip" if os.name == "nt" else ".pip") / name
        yield Path.home() / ".config" / "pip" / name
        yield user_config_path("pip", appauthor=False, roaming=True) / name
    if environment := environ.get("VIRTUAL_ENV"):
        yield absolute(name, Path(environment))
    if named:
        yield absolute(named)


def _parse(path: Path, files: Files) -> configparser.RawConfigParser:
    parser = configparser.RawConfigParser()
    try:
        parser.read_string(to_lf(files.text(path).content))
    except configparser.Error as error:
        # Its own message quotes the line, which may hold a password.
        line = getattr(error, "lineno", None)
        raise InputError.at(path, line, "pip can't read this configuration file") from None
    return parser


def _option(key: str) -> str:
    return key.lower().replace("_", "-").removeprefix("--")
