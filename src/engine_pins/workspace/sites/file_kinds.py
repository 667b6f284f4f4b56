"""Which reader suits a file, by its name."""

import re
from collections.abc import Callable, Iterator
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING

from engine_pins.workspace.walk import walk

if TYPE_CHECKING:
    from engine_pins.workspace.sites.site import Site
    from engine_pins.workspace.sites.site_file import SiteFile

Reader = Callable[["SiteFile"], Iterator["Site"]]

HISTORY = r"change(?:s|log)|history|news|release[-_]?notes"
_TEMPLATE = r"\.(?:j2|jinja2?|tpl|tmpl|gotmpl|template|in|example|sample)"

# A file's kind is the first whose pattern matches its whole name.
_PATTERNS = {
    "prose": rf"""
        (?:{HISTORY}|readme|license|notice) (?:\.(?:txt|ya?ml|json|toml))?
        | .*\.(?:md|mdx|rst|patch|diff|dockerignore)""",
    "toml_lock": r"(?:uv|poetry|pdm)\.lock | pylock\.(?:.+\.)?toml",
    "toml": r"(?:pyproject|pixi)\.toml | pipfile",
    "setup_py": r"setup\.py",
    "ini": r"setup\.cfg | tox\.ini",
    "manifest": rf".*\.ya?ml (?:{_TEMPLATE})?",
    "program": r"""
        .*\.(?:py|ipynb|toml|json|jsonnet|conf|hcl|nomad|tf|tfvars|tftpl|bzl|bazel|ps1|groovy
            |go|ts|js|nix)
        | [^.]*\.tpl | jenkinsfile | tiltfile""",
    "script": rf"""
        (?:.*[._-])? (?:docker|container|make|gnumake|just|earth|proc)file (?:[._-].*)?
        | .*\.(?:sh|bash|zsh|ksh|slurm|sbatch|sub|pbs|lsf|job|def|mk|envrc|service|container)
            (?:{_TEMPLATE})?
        | (?:.*\.)?env (?:{_TEMPLATE})?
        | \.env\..*""",
    "requirements": r".*\.(?:txt|in|pip|lock)",
    # A script only if its first line says so.
    "executable": r"[^.]+ | .*\.(?:\d[^.]*|run|srun|sl|slrm|batch|cmd|qsub|bsub)",
}
_KIND = "(?x)" + "|".join(f"(?P<{kind}>{pattern})" for kind, pattern in _PATTERNS.items())

# Each is imported when a file needs it, since `pins check` runs on every commit.
_READERS = {
    "toml_lock": ("requirement_files", "toml_lock_sites"),
    "toml": ("projects", "toml_sites"),
    "setup_py": ("projects", "setup_py_sites"),
    "ini": ("projects", "ini_sites"),
    "manifest": ("manifests", "manifest_sites"),
    "program": ("programs", "program_sites"),
    "script": ("scripts", "script_sites"),
    "requirements": ("requirement_files", "requirements_sites"),
    "executable": ("scripts", "script_sites"),
}


def kind_of(name: str) -> str:
    found = re.fullmatch(_KIND, name.lower())
    return (found and found.lastgroup) or "prose"


def site_files(root: Path, *, with_programs: bool = False) -> list[Path]:
    """The user's files of the kinds that can hold a site."""
    unread = ("prose",) if with_programs else ("prose", "program")
    return walk(root, named=lambda name: kind_of(name) not in unread)


def reader_for(kind: str) -> Reader:
    module, function = _READERS[kind]
    reader: Reader = getattr(import_module(f"{__package__}.{module}"), function)
    return reader
