"""What each tool that makes a lock reads, and in which order."""

import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

from engine_pins.findings import InputError
from engine_pins.formats.compile_command import CompileCommand
from engine_pins.formats.entry import Option
from engine_pins.index import declared
from engine_pins.index.pip_config import PipSetting, read_pip_config
from engine_pins.index.urls import as_url, is_local, local_path
from engine_pins.index.uv_config import Section, is_on, read_section, read_uv_config
from engine_pins.index.uv_names import Effect, variable_for
from engine_pins.index.view import Origin, PackageIndex
from engine_pins.workspace.files import Files
from engine_pins.workspace.inputs import read_inputs
from engine_pins.workspace.model import LockSpec


class Setting(NamedTuple):
    """One value of a setting, and where it is made."""

    value: Any
    origin: Origin


class UvPipCompile:
    """The settings of a `uv pip compile`: its flags, then variables, then files, then inputs."""

    effects: tuple[Effect, ...] = (Effect.BUILD, Effect.CHOICE)
    """The classes of uv's other settings that the lock gets."""
    follows_sources = True
    variables: tuple[str, ...] = ("index-strategy", "torch-backend", "exclude-newer", "no-sources")
    """The settings that it also reads as variables."""

    def __init__(
        self, spec: LockSpec, command: CompileCommand, files: Files, environ: Mapping[str, str]
    ) -> None:
        self.spec, self.command, self.files, self.environ = spec, command, files, environ
        self.folder = spec.recipe.folder if spec.recipe else files.root

    @cached_property
    def config_files(self) -> list[Section]:
        if self.command.switch("--no-config") and not self.environ.get("UV_CONFIG_FILE"):
            return []
        return read_uv_config(self.folder, self.files, self.environ)

    @cached_property
    def sections(self) -> list[Section]:
        return [*(section.pip() for section in self.config_files), *self.config_files]

    @cached_property
    def lines(self) -> tuple[Option, ...]:
        """The options in the inputs. Whoever needs the inputs themselves reports a broken one."""
        with suppress(InputError):
            return read_inputs(self.spec, self.files).options
        return ()

    def settings(self, name: str) -> Iterator[Setting]:
        """Each value that is given, strongest first. A flag without a value gives True."""
        for flag, value in reversed(self.command.flags):
            if flag == f"--{name}":
                yield Setting(value or True, Origin(self.spec.origin.path, committed=True))
        yield from self._ambient(name)
        for line in self.lines:
            if line.name == f"--{name}":
                yield Setting(line.value or True, Origin(line.path, committed=True))

    def value(self, name: str) -> Any:
        """The strongest one, or None."""
        return next((setting.value for setting in self.settings(name)), None)

    def is_set(self, name: str) -> bool:
        return is_on(self.value(name))

    def listed(self, name: str) -> list[str]:
        """All the values of a setting that adds up, weakest first. True means every package."""
        words: list[str] = []
        for value, _ in reversed(list(self.settings(name))):
            if isinstance(value, list):
                words += map(str, value)
            elif is_on(value):
                words.append(":all:")
            elif str(value).lower() not in ("false", "0"):
                words += re.split(r"[,\s]+", str(value).strip())
        return words

    def indexes(self) -> list[PackageIndex]:
        indexes = []
        for name in declared.ROLES:
            indexes += self._flag(name) or declared.from_variable(name, self.environ, self.folder)
        indexes += declared.from_sections(self.sections)
        indexes += declared.from_lines(self.lines, self.folder)
        return indexes + self._lines_of_locks(self.spec.held_to)

    def own_lines(self) -> list[PackageIndex]:
        """The lock's own index lines, which may be the only record of a variable that was set."""
        is_configured = self.spec.origin.path != self.spec.output
        return [] if is_configured else self._lines_of_locks([self.spec.output])

    def fallback(self) -> list[PackageIndex]:
        """What takes the public index's place where nothing else does."""
        return []

    def _ambient(self, name: str) -> Iterator[Setting]:
        variable = variable_for(name)
        if name in self.variables and self.environ.get(variable):
            yield Setting(self.environ[variable], Origin(variable))
        for section in self.sections:
            if (value := section.get(name)) is not None:
                yield Setting(value, Origin(section.path, section.is_projects))

    def _flag(self, name: str) -> list[PackageIndex]:
        return declared.from_flag(name, self.command, self.folder, self.spec.origin.path)

    def _users_indexes(self) -> list[PackageIndex]:
        indexes = []
        for name in declared.ROLES:
            indexes += declared.from_variable(name, self.environ, Path.cwd())
        return [*indexes, *declared.from_sections(self.sections)]

    def _lines_of_locks(self, paths: Sequence[Path]) -> list[PackageIndex]:
        indexes: list[PackageIndex] = []
        for path in paths:
            with suppress(InputError):
                if lock := self.files.lock(path):
                    indexes += declared.from_lines(lock.options, self.folder)
        return [replace(it, origin=it.origin and Origin(it.origin.place)) for it in _there(indexes)]


class UvLock(UvPipCompile):
    """The settings of `uv lock`, which has no inputs with options and ignores the `pip` table."""

    variables = (
        *("index-strategy", "exclude-newer", "no-sources"),
        *("resolution", "prerelease", "fork-strategy"),
        *("no-build", "no-build-package", "no-binary", "no-binary-package"),
    )

    @cached_property
    def sections(self) -> list[Section]:
        return self.config_files

    @cached_property
    def lines(self) -> tuple[Option, ...]:
        return ()

    def settings(self, name: str) -> Iterator[Setting]:
        return iter(()) if name == "torch-backend" else super().settings(name)


class Native(UvPipCompile):
    """The settings of our own locks: the workspace's first, and none that picks versions."""

    effects = (Effect.BUILD,)
    variables = (
        *("index-strategy", "torch-backend"),
        *("no-build", "no-build-package", "no-binary", "no-binary-package"),
    )

    def settings(self, name: str) -> Iterator[Setting]:
        # Only the repository's cut-off is the same for everyone.
        must_be_committed = name.startswith("exclude-newer")
        for setting in super().settings(name):
            if setting.origin.committed or not must_be_committed:
                yield self._for_accelerator(setting) if name == "torch-backend" else setting

    def indexes(self) -> list[PackageIndex]:
        origin = Origin(self.spec.origin.path, committed=True)
        indexes = [index for name in declared.ROLES for index in self._flag(name)]
        for index in self.spec.indexes:
            if not index.packages:
                url = as_url(index.url, self.files.root)
                indexes.append(PackageIndex(url, index.kind, origin, written=index.written))
        indexes += declared.from_lines(self.lines, self.folder)
        indexes += self._users_indexes()
        for path in self.spec.requirements:
            # A project in another folder brings its own indexes, though uv would not look there.
            if path.name == "pyproject.toml" and self.files.exists(path):
                indexes += declared.from_sections([read_section(path, self.files)])
        return indexes

    def own_lines(self) -> list[PackageIndex]:
        return []

    def _for_accelerator(self, backend: Setting) -> Setting:
        """The lock's own accelerator beats a backend that the shell or uv's files choose."""
        if self.command.value("--torch-backend"):
            return backend
        # `auto` would make the lock depend on the GPU of the machine that compiles it.
        if backend.value == "auto" or any("torch" in it.packages for it in self.spec.indexes):
            return backend._replace(value=None)
        if self.spec.target.accelerator:
            return Setting(self.spec.target.accelerator, Origin(self.spec.origin.path, True))
        return backend


class PipCompile(UvPipCompile):
    """The settings of pip-compile, which reads pip's and none of uv's."""

    effects = ()
    follows_sources = False
    _PIP_NAMES: Mapping[str, str] = {"exclude-newer": "uploaded-prior-to"}

    @cached_property
    def pip(self) -> dict[str, PipSetting]:
        return read_pip_config(self.files, self.environ)

    def indexes(self) -> list[PackageIndex]:
        indexes = []
        for name in ("index-url", "extra-index-url", "find-links"):
            indexes += self._flag(name)
            if setting := self.pip.get(name):
                words = setting.value.split()
                indexes += _there(declared.from_words(name, words, self.folder, setting.origin))
        for line in declared.from_lines(self.lines, self.folder):
            if line.role == "default":
                # In a file, `--index-url` drops every index that pip had before.
                indexes = [index for index in indexes if index.role == "find-links"]
            indexes.append(line)
        return indexes + self._lines_of_locks(self.spec.held_to)

    def fallback(self) -> list[PackageIndex]:
        """uv does the resolving, so a mirror that only uv knows of is still a way to get there."""
        return [index for index in self._users_indexes() if index.role == "default"]

    def _ambient(self, name: str) -> Iterator[Setting]:
        if setting := self.pip.get(self._PIP_NAMES.get(name, name)):
            yield Setting(setting.value, setting.origin)


def _there(indexes: list[PackageIndex]) -> list[PackageIndex]:
    """pip passes over a folder that is absent, where uv would stop."""
    return [it for it in indexes if not is_local(it.url or "") or local_path(it.url or "").exists()]
