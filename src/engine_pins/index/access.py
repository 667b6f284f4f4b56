"""How this user reaches indexes: one account of uv's settings, for uv and for our own client."""

import os
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path

from engine_pins.index.uv_config import Role, UserIndex, as_url, is_on, read_uv_config

# Any other UV_ variable may change a resolution, so that two people would get different locks.
_PASSED_ON = re.compile(
    r"""UV_(
        INDEX_\w+_(USERNAME|PASSWORD) | PROXY_INDEX\w* | DEFAULT_INDEX_IS_PROXY
      | KEYRING_PROVIDER | CREDENTIALS_DIR | API_KEY | \w+_TOKEN | \w+_ENDPOINT_URL
      | NATIVE_TLS | SYSTEM_CERTS | INSECURE_HOST | HTTP_\w+ | REQUEST_TIMEOUT | CONCURRENT_\w+
      | CACHE_DIR | NO_CACHE | LINK_MODE | LOCK_TIMEOUT | STACK_SIZE | GIT_LFS
      | NO_GITHUB_FAST_PATH | PYTHON_INSTALL_DIR
    )""",
    re.VERBOSE,
)
_INDEX_VARIABLES: dict[str, Role] = {
    "UV_DEFAULT_INDEX": "default",
    "UV_INDEX_URL": "default",
    "UV_INDEX": "extra",
    "UV_EXTRA_INDEX_URL": "extra",
    "UV_FIND_LINKS": "find-links",
}


@dataclass(frozen=True)
class Access:
    """URLs and variables here may hold credentials: redact one before showing it."""

    root: Path
    offline: bool
    indexes: tuple[UserIndex, ...]
    """In uv's order of priority."""
    environ: Mapping[str, str] = field(repr=False)
    from_files: Mapping[str, str] = field(repr=False)
    """Settings of uv's configuration files, as the variables that mean the same."""
    fresh: bool = False
    """The run looks for new releases, so no cached page will do."""

    @property
    def chosen_default(self) -> str | None:
        """The index that the user put in place of the public one."""
        return next(iter(self._urls("default")), None)

    @property
    def default_index(self) -> str:
        if self.chosen_default:
            return self.chosen_default
        from pypi_simple import PYPI_SIMPLE_ENDPOINT  # Slow to import.

        return PYPI_SIMPLE_ENDPOINT

    @property
    def extra_indexes(self) -> tuple[str, ...]:
        return self._urls("extra")

    @property
    def find_links(self) -> tuple[str, ...]:
        return self._urls("find-links")

    def setting(self, variable: str) -> str | None:
        """Proxy variables come in either case."""
        given = self.environ.get(variable) or self.environ.get(variable.lower())
        return given or self.from_files.get(variable)

    def uv_environment(self, *, project_settings: bool = False) -> dict[str, str]:
        """The whole environment for a `uv --no-config`.

        With `project_settings` it is for a uv that reads its configuration files itself.
        """
        kept = (*_INDEX_VARIABLES, "UV_CONFIG_FILE", "UV_NO_CONFIG") if project_settings else ()
        environment = {
            name: value
            for name, value in self.environ.items()
            if not name.startswith("UV_") or _PASSED_ON.fullmatch(name) or name in kept
        }
        if not project_settings:
            environment |= {name: self.setting(name) or "" for name in self.from_files}
            environment |= self._index_variables()
        environment["UV_OFFLINE"] = str(int(self.offline))
        environment["UV_PYTHON_DOWNLOADS"] = "never"
        return environment

    def _urls(self, role: Role) -> tuple[str, ...]:
        return tuple(dict.fromkeys(index.url for index in self.indexes if index.role == role))

    def _index_variables(self) -> dict[str, str]:
        def spelled(role: Role) -> list[str]:
            # uv finds an index's credentials by its name.
            chosen = (index for index in self.indexes if index.role == role)
            return [f"{index.name}={index.url}" if index.name else index.url for index in chosen]

        variables = {
            "UV_DEFAULT_INDEX": "".join(spelled("default")[:1]),
            "UV_INDEX": " ".join(url.replace(" ", "%20") for url in spelled("extra")),
            "UV_FIND_LINKS": ",".join(self.find_links),
        }
        return {name: value for name, value in variables.items() if value}


def load_access(root: Path, *, offline: bool = False, fresh: bool = False) -> Access:
    environ = dict(os.environ)
    config = read_uv_config(root, environ)
    # The first index of a name hides the later ones.
    indexes: dict[object, UserIndex] = {}
    for index in (*_from_environment(environ), *config.indexes):
        indexes.setdefault(index.name or index, index)
    offline = offline or is_on(environ.get("UV_OFFLINE") or config.variables.get("UV_OFFLINE"))
    return Access(root, offline, tuple(indexes.values()), environ, config.variables, fresh)


def _from_environment(environ: Mapping[str, str]) -> Iterator[UserIndex]:
    for variable, role in _INDEX_VARIABLES.items():
        value = environ.get(variable, "")
        items = value.split() if role == "extra" else [value]
        for item in filter(None, value.split(",") if role == "find-links" else items):
            named = re.fullmatch(r"([\w.-]+)=(.+)", item.strip())
            name, location = named.groups() if named else (None, item.strip())
            yield UserIndex(as_url(location, Path.cwd()), role, name)
