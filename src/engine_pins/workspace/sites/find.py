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
    "toml": r"(?:pyproject|pixi)\.toml|pipfile",
    "setup_py": r"setup\.py",
    "ini": r"setup\.cfg|tox\.ini",
    "manifest": r".*\.ya?ml(?:\.(?:j2|jinja2?|tpl|tmpl|gotmpl|template|in))?",
    "code": r".*\.(?:py|ipynb|toml|json|jsonnet|conf|hcl|nomad|tf|tfvars|tftpl|bzl|bazel|ps1|groovy"
    r"|go|ts|js|nix)|[^.]*\.tpl|jenkinsfile|tiltfile",
    "script": r"(?:.*[._-])?(?:docker|container|make|gnumake|just|earth|proc)file(?:[._-].*)?"
    r"|(?:.*\.(?:sh|bash|zsh|ksh|slurm|sbatch|sub|pbs|lsf|job|def|mk|envrc|service|container)"
    r"|(?:.*\.)?env)(?:\.(?:j2|jinja2?|tpl|tmpl|template|in|example|sample))?|\.env\..*",
    "requirements": r".*\.(?:txt|in|pip|lock)",
    "executable": r"[^.]+|.*\.(?:\d[^.]*|run|srun|sl|slrm|batch|cmd|qsub|bsub)",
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
    old: Collection[str] | None = None,
) -> Found:
    """The package's sites, by file and position.

    Only a bump gives `old`. Without it, the sites that name no version or range may be left out.
    Programs and other settings files are read, for hints alone, if they hold an `old` version.
    """
    wants_hints, old = old is not None, old or ()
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
            if _may_have_site(data, _kind(path.name), names, old):
                source = read_source(path, site_text(data, path), package, wants_hints=wants_hints)
                _add_sites(found.sites, source)
        except InputError as error:
            problem = error.problems[0]
            place = files.name(path) + (f":{problem.line}" if problem.line else "")
            found.unchecked.append(Unchecked(f"{package}'s version in {place}", problem.message))
    return Found(sorted(found.sites, key=lambda site: (site.path, site.start)), found.unchecked)


def site_text(data: bytes, path: Path) -> Text:
    """The text that a site's offsets refer to."""
    return decode(data, path)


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


def _may_have_site(data: bytes, kind: str, names: Collection[str], old: Collection[str]) -> bool:
    # Without its NUL bytes, ASCII in UTF-16 is ASCII.
    lowered = data.replace(b"\0", b"").lower()
    is_named = any(name.encode() in lowered for name in names)
    has_old = any(version.encode() in lowered for version in old)
    if kind == "code":
        return is_named and has_old
    # The values that override a chart's may give a tag, and never name its image.
    return is_named or (kind == "manifest" and has_old and b"tag" in lowered)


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
