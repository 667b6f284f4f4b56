"""Finding the sites of a package in the user's files, with a reader for each kind of file."""

import codecs
import os
import re
from collections.abc import Collection, Iterator
from importlib import import_module
from pathlib import Path
from typing import NamedTuple

from engine_pins.findings import InputError, Unchecked
from engine_pins.formats.entry import normalise
from engine_pins.formats.text import Text, decode, read_bytes
from engine_pins.workspace.files import Files
from engine_pins.workspace.sites.site import Site, Source, read_source
from engine_pins.workspace.sites.versions import squashed
from engine_pins.workspace.walk import walk

MAX_SITE_FILE_BYTES = 8 * 1024 * 1024

# A file's kind is the first whose pattern matches its whole name.
_KINDS = {
    "prose": r"(?:change(?:s|log)|history|news|release[-_]?notes|readme|license|notice)"
    r"(?:\.(?:txt|ya?ml|json|toml))?|.*\.(?:md|rst|patch|diff|dockerignore)",
    "toml_lock": r"(?:uv|poetry|pdm)\.lock|pylock\.(?:.+\.)?toml",
    "toml": r"pyproject\.toml|pipfile",
    "setup_py": r"setup\.py",
    "ini": r"setup\.cfg|tox\.ini",
    "manifest": r".*\.ya?ml(?:\.(?:j2|jinja2?|tpl|tmpl|gotmpl|template|in))?",
    "code": r".*\.(?:py|toml|json|hcl|tf|tfvars|bzl|bazel|ps1|groovy)|jenkinsfile",
    "script": r"(?:.*[._-])?(?:docker|container|make|gnumake|just|earth)file(?:[._-].*)?"
    r"|.*\.(?:sh|bash|zsh|ksh|slurm|sbatch|sub|pbs|job|def|mk|env|envrc)(?:\.(?:j2|in|template))?"
    r"|\.env\..*",
    "requirements": r".*\.(?:txt|in|pip|lock)",
    "executable": r"[^.]+",
}
_KIND = re.compile("|".join(f"(?P<{kind}>{name})" for kind, name in _KINDS.items()), re.IGNORECASE)
# Each is imported when a file needs it, since `pins check` runs on every commit.
_READERS = {
    "toml_lock": ("requirement_files", "toml_lock_sites"),
    "toml": ("projects", "toml_sites"),
    "setup_py": ("projects", "setup_py_sites"),
    "ini": ("projects", "ini_sites"),
    "manifest": ("manifests", "manifest_sites"),
    "code": ("scripts", "script_sites"),
    "script": ("scripts", "script_sites"),
    "requirements": ("requirement_files", "requirements_sites"),
    "executable": ("scripts", "script_sites"),
}


class Found(NamedTuple):
    sites: list[Site]
    unchecked: list[Unchecked]


def find_sites(
    files: Files,
    package: str,
    *,
    skip: Collection[Path] = (),
    old: Collection[str] = (),
) -> Found:
    """The package's sites, by file and position.

    Programs and other settings files are read, for hints alone, if they hold an `old` version.
    """
    package = normalise(package)
    names = [max(package.split("-"), key=len), *(f"v{squashed(version)}" for version in old)]
    kinds = _READERS.keys() - (() if old else ("code",))
    staged = files.changed
    found = Found([], [])
    for path in walk(files.root, named=lambda name: _kind(name) in kinds):
        if path in skip:
            continue
        try:
            data = staged.get(path) or files.seen.get(path) or _candidate_bytes(path)
            if _holds(data, names) and (_kind(path.name) != "code" or _holds(data, old)):
                source = read_source(path, site_text(data, path), package, wants_hints=bool(old))
                _add_sites(found.sites, source)
        except InputError as error:
            problem = error.problems[0]
            place = files.name(path) + (f":{problem.line}" if problem.line else "")
            found.unchecked.append(Unchecked(f"{package}'s version in {place}", problem.message))
    return Found(sorted(found.sites, key=lambda site: (site.path, site.start)), found.unchecked)


def site_text(data: bytes, path: Path) -> Text:
    """The text that a site's offsets refer to."""
    return decode(data, path, coding_comment=_kind(path.name) in ("requirements", "setup_py"))


def _kind(name: str) -> str:
    kind = _KIND.fullmatch(name)
    return (kind and kind.lastgroup) or "prose"


def _candidate_bytes(path: Path) -> bytes:
    """Empty for data sets and binaries, which share their kind of name with what we look for."""
    kind = _kind(path.name)
    try:
        if kind == "executable":
            with open(path, "rb") as file:
                if not file.read(5).removeprefix(codecs.BOM_UTF8).startswith(b"#!"):
                    return b""
        is_large = os.path.getsize(path) > MAX_SITE_FILE_BYTES
    except OSError as error:
        raise InputError.at(path, None, f"can't read this file: {error.strerror}") from error
    if is_large and kind not in ("requirements", "code"):
        raise InputError.at(path, None, f"it is over the limit of {MAX_SITE_FILE_BYTES >> 20} MB")
    return b"" if is_large else read_bytes(path)


def _holds(data: bytes, words: Collection[str]) -> bool:
    # Without its NUL bytes, ASCII in UTF-16 is ASCII.
    lowered = data.replace(b"\0", b"").lower()
    return any(word.encode() in lowered for word in words)


def _add_sites(sites: list[Site], source: Source) -> None:
    """Adds as it goes, so that what was found before an error stays. No two sites overlap."""
    taken: set[int] = set()
    for site in _read_sites(source):
        span = range(site.start, site.end)
        if taken.isdisjoint(span):
            taken.update(span)
            sites.append(site)


def _read_sites(source: Source) -> Iterator[Site]:
    kind = _kind(source.path.name)
    module, function = _READERS[kind]
    read = getattr(import_module(f"{__package__}.{module}"), function)
    hints = []
    for site in read(source):
        if kind == "code":
            if site.kind in ("requirement", "version") and site.version:
                doubt = site.doubt or "`pins` does not edit this kind of file"
                yield site._replace(kind="hint", doubt=doubt)
        elif site.kind == "hint":
            hints.append(site)
        elif site.kind == "version" and source.is_message(site.start):
            hints.append(site._replace(kind="hint", doubt="it is only printed"))
        else:
            yield site
    yield from hints
