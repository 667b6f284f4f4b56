"""The kinds of file that launches stand in, told by name and by first lines."""

import re
from enum import Enum
from pathlib import Path

_TEMPLATE = r"(?:\.(?:j2|jinja2?|tpl|tmpl|template|gotmpl|in|example))?"
_JSON_MANIFEST = re.compile(
    r'"apiVersion"|"containerDefinitions"|"op"\s*:\s*"(?:add|replace|remove)"'
)
_SHEBANG = re.compile(r"#!.*\b(?:ba|z|k|da)?sh\b|#SBATCH")


class Kind(Enum):
    """Each value is a pattern for a file's name, in lower case. The first that fits counts."""

    YAML = rf".*\.ya?ml{_TEMPLATE}|kustomization"
    SHELL = rf".*\.(?:sh|bash|zsh|ksh|slurm|sbatch|sub|pbs|lsf|job|run|envrc){_TEMPLATE}"
    UNIT = rf".*\.service{_TEMPLATE}"
    PYTHON = r".*\.py"
    HELM_HELPERS = r".*\.tpl"
    DATA = r".*\.(?:json|jsonnet|libsonnet|promql|rules|tf|tftpl|hcl|toml)"
    OTHER_CODE = r".*\.(?:nomad|ipynb|ps1|bat|go|ts|js|nix|conf|ini|def|container)|justfile"
    PROSE = (
        r".*\.(?:rst|txt|dockerignore)|readme|changelog|licen[cs]e"
        r"|(?:change|history|release|news)[-\w]*\.md"
    )
    MARKDOWN = r".*\.(?:md|mdx|markdown)"
    DOCKERFILE = r"(?:.*\.)?(?:docker|container)file(?:[-_.].*)?"
    ENV = r".*\.env(?:\..*)?"
    MAKEFILE = r"(?:gnu)?makefile|.*\.mk"
    NO_SUFFIX = r"[^.]*"

    @property
    def has_reader(self) -> bool:
        """In the others, what looks like a launch is only listed as not checked."""
        return self not in (Kind.HELM_HELPERS, Kind.DATA, Kind.OTHER_CODE, Kind.NO_SUFFIX)

    @property
    def is_for_deployment(self) -> bool:
        """Such a file may start the engine without naming it, through another file."""
        return self.has_reader and self not in (Kind.PYTHON, Kind.MARKDOWN)

    @property
    def is_data(self) -> bool:
        return self in (Kind.YAML, Kind.DATA, Kind.HELM_HELPERS)


_ANY_KIND = re.compile("|".join(f"(?P<{kind.name}>{kind.value})" for kind in Kind))


def kind_by_name(path: Path) -> Kind:
    if match := _ANY_KIND.fullmatch(path.name.lower()):
        return Kind[match.lastgroup or ""]
    return Kind.SHELL if _starts_as_script(path) else Kind.PROSE


def kind_by_content(path: Path, kind: Kind, content: str) -> Kind:
    if kind is Kind.NO_SUFFIX:
        return Kind.SHELL if _SHEBANG.match(content) else Kind.OTHER_CODE
    if path.suffix == ".json" and _JSON_MANIFEST.search(content):
        return Kind.YAML
    return Kind.UNIT if path.parent.name.endswith(".service.d") else kind


def _starts_as_script(path: Path) -> bool:
    """Sites name their job scripts in many ways, but a file of unknown kind may be huge."""
    try:
        with open(path, "rb") as file:
            return bool(_SHEBANG.match(file.read(80).decode("utf-8-sig", errors="ignore")))
    except OSError:
        return False
