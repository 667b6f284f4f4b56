"""A `uv pip compile` or `pip-compile` command, as data. It is parsed, and never run as written.

Only the options that are listed here can reach uv, so a file can't make `pins` start a program of
its choice or write outside the lock.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Literal

from engine_pins.findings import redact
from engine_pins.formats.requirement_line import split_option
from engine_pins.formats.target import ACCELERATOR, Target

Tool = Literal["uv", "pip-compile"]
Flag = tuple[str, str | None]


def _table(with_value: str, without: str) -> dict[str, bool]:
    """Whether each option takes a value."""
    table = {f"--{name}": True for name in with_value.split()}
    return table | {f"--{name}": False for name in without.split()}


FILE_OPTIONS = _table("constraints overrides excludes build-constraints project", "")
RESOLUTION_OPTIONS = _table(
    "index-strategy resolution prerelease prerelease-package fork-strategy exclude-newer-package"
    " only-binary no-binary torch-backend no-sources-package no-build-isolation-package",
    "universal no-deps no-index no-build no-sources no-build-isolation pre",
)
_UV_OPTIONS = {
    **FILE_OPTIONS,
    **RESOLUTION_OPTIONS,
    **_table(
        "output-file directory extra group python-version python-platform exclude-newer index"
        " default-index index-url extra-index-url find-links no-emit-package annotation-style"
        " format custom-compile-command",
        "all-extras generate-hashes no-generate-hashes strip-extras no-strip-extras strip-markers"
        " no-strip-markers annotate no-annotate header no-header emit-index-url no-emit-index-url"
        " emit-find-links no-emit-find-links emit-build-options no-emit-build-options"
        " emit-index-annotation no-emit-index-annotation emit-marker-expression no-config",
    ),
}
# These say how one run went, or belong to one machine. The lock is the same without them.
_PASSING_OPTIONS = _table(
    "python upgrade-package upgrade-group refresh-package cache-dir color link-mode cert"
    " client-cert keyring-provider allow-insecure-host trusted-host resolver max-rounds newline"
    " preview-features tls-ca-store",
    "upgrade no-upgrade refresh no-cache quiet verbose offline no-progress native-tls system-certs"
    " system managed-python no-managed-python no-python-downloads preview rebuild reuse-hashes"
    " no-reuse-hashes build-isolation emit-trusted-host no-emit-trusted-host emit-options"
    " no-emit-options allow-unsafe no-allow-unsafe no-color no-preview no-system no-offline"
    " no-refresh no-native-tls no-system-certs",
)
_ALIASES = {
    "-c": "--constraints",
    "-b": "--build-constraints",
    "-o": "--output-file",
    "-i": "--index-url",
    "-f": "--find-links",
    "-P": "--upgrade-package",
    "-U": "--upgrade",
    "-q": "--quiet",
    "-v": "--verbose",
    "--constraint": "--constraints",
    "--override": "--overrides",
    "--exclude": "--excludes",
    "--build-constraint": "--build-constraints",
    "--unsafe-package": "--no-emit-package",
}
_TOOL_ALIASES: dict[Tool, dict[str, str]] = {
    "uv": {"-p": "--python", "-n": "--no-cache"},
    # pip-compile's `--no-index` is the old name of its switch for the index line.
    "pip-compile": {"-p": "--pre", "-r": "--rebuild", "--no-index": "--no-emit-index-url"},
}
_PYTHON_VERSION = r"\d+\.\d+(?:\.\d+)?"


class UnusableCommand(Exception):
    """The command can't be followed safely, or can't be followed to the same lock."""


@dataclass(frozen=True, slots=True)
class CompileCommand:
    """The options and files of one command."""

    tool: Tool = "uv"
    flags: tuple[Flag, ...] = ()
    """In their order, each under its long name."""
    sources: tuple[str, ...] = ()
    """The requirements files, as written."""

    def values(self, *names: str) -> tuple[str, ...]:
        return tuple(value for name, value in self.flags if name in names and value is not None)

    def value(self, name: str) -> str | None:
        """The last one given."""
        return next(reversed(self.values(name)), None)

    def switch(self, name: str, *, default: bool = False) -> bool:
        """Whether `--name` is on, after any `--no-name`."""
        for flag, _ in reversed(self.flags):
            if flag in (name, f"--no-{name[2:]}"):
                return flag == name
        return default

    def uv_flags(self) -> tuple[Flag, ...]:
        """The flags that may go to uv."""
        return tuple(flag for flag in self.flags if flag[0] in _UV_OPTIONS)

    @property
    def target(self) -> Target:
        """What the command itself says of its target."""
        accelerator = self._accelerator()
        if self.switch("--universal"):
            return Target(accelerator=accelerator)
        return Target(self.python, self.value("--python-platform"), accelerator)

    def _accelerator(self) -> str | None:
        backend = self.value("--torch-backend") or ""
        if re.fullmatch(ACCELERATOR, backend):
            return backend
        # PyTorch's indexes and their mirrors end in the name of the build.
        named = set()
        for url in self.values("--index", "--default-index", "--index-url", "--extra-index-url"):
            named.update(re.findall(rf"/(?:whl|nightly|test)/({ACCELERATOR})(?:/simple)?/?$", url))
        return named.pop() if len(named) == 1 else None

    @property
    def python(self) -> str | None:
        """From `--python-version`, or from the name of the interpreter that `--python` asks for."""
        text = self.value("--python-version") or self.value("--python") or ""
        found = re.search(rf"(?:^|python[@-]?)({_PYTHON_VERSION})(?:\.exe)?$", text)
        return found[1] if found else None

    @property
    def is_patch_unknown(self) -> bool:
        """uv takes `3.11` for 3.11.0, but a real interpreter has a patch level that isn't told."""
        if self.value("--python-version") or self.switch("--universal"):
            return False
        return self.python not in (None, self.value("--python")) and str(self.python).count(".") < 2

    def leaves_patch_open(self, target: Target) -> bool:
        """Whether the target's Python is this command's, of which the patch level isn't told."""
        return self.is_patch_unknown and self.python == target.python


def parse_command(words: Sequence[str], tool: Tool = "uv") -> CompileCommand:
    """Parse the words that follow the program's name. Raises UnusableCommand."""
    flags: list[Flag] = []
    sources: list[str] = []
    rest = iter(words)
    for word in rest:
        if word == "--":
            sources += rest
        elif word.startswith("-") and word != "-":
            flags.append(_flag(word, rest, tool))
        else:
            sources.append(word)
    for source in (*sources, *(value for name, value in flags if name in FILE_OPTIONS)):
        _refuse_unless_a_file(source or "")
    return CompileCommand(tool, tuple(flags), tuple(sources))


def takes_value(option: str) -> bool | None:
    """None for an option that never goes to uv."""
    return _UV_OPTIONS.get(option)


def spell(flags: Sequence[Flag]) -> list[str]:
    """With `=`, so that no value can be taken for an option."""
    return [name if value is None else f"{name}={value}" for name, value in flags]


def _flag(word: str, rest: Iterator[str], tool: Tool) -> Flag:
    if re.fullmatch(r"-(?:q+|v+)", word):
        word = word[:2]
    written, value = split_option(word)
    name = _TOOL_ALIASES[tool].get(written) or _ALIASES.get(written, written)
    has_value = _UV_OPTIONS.get(name, _PASSING_OPTIONS.get(name))
    if has_value is None:
        raise UnusableCommand(f"`{written}` is not an option that `pins` passes to uv")
    if not has_value:
        if value is not None:
            raise UnusableCommand(f"`{written}` takes no value")
        return name, None
    if value is None and (value := next(rest, None)) is None:
        raise UnusableCommand(f"`{written}` needs a value")
    # pip-compile masks a password. Without the mask, uv looks for the user's own.
    return name, re.sub(r"://[^/@]*\*{4}@", "://", value)


def _refuse_unless_a_file(word: str) -> None:
    if word in ("-", "/dev/stdin") or word.startswith("/dev/fd/"):
        raise UnusableCommand("its input came through a pipe, which left no file to read")
    if "://" in word:
        raise UnusableCommand(f"`{redact(word)}` is a remote file, which can change under the lock")
    if not word or word.startswith("-") or re.search(r"[;&|<>`\0]|\$\(", word):
        raise UnusableCommand(f"`{word}` is not a file's name")
