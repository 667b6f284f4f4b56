"""A `uv export` command, as a file's header quotes it. It is parsed, and never run as written."""

import shlex
from typing import NamedTuple

# Only these reach uv, so a header can't make it run a program or write elsewhere.
_SWITCHES = (
    *("--all-packages", "--all-extras", "--all-groups", "--no-all-extras", "--no-default-groups"),
    *("--dev", "--no-dev", "--only-dev", "--annotate", "--no-annotate", "--hashes", "--no-hashes"),
    *("--editable", "--no-editable", "--emit-index-url", "--emit-find-links"),
    *("--no-emit-project", "--no-emit-workspace", "--no-emit-local"),
    *("--no-install-project", "--no-install-workspace", "--no-install-local"),
)
_WITH_VALUE = (
    *("--format", "--package", "--prune", "--extra", "--no-extra", "--no-emit-package"),
    *("--group", "--no-group", "--only-group", "--no-editable-package", "--no-install-package"),
)
# These say where or how one run went. The export of a given lock is the same without them.
_PASSING_SWITCHES = (
    *("--frozen", "--locked", "--offline", "--quiet", "-q", "--no-cache", "-n", "--no-progress"),
    *("--refresh", "--native-tls", "--system-certs", "--managed-python", "--no-python-downloads"),
    *("--no-build", "--no-build-isolation", "--preview"),
)
_PASSING_WITH_VALUE = (
    *("--output-file", "-o", "--project", "--directory", "--python", "-p", "--cache-dir"),
    *("--color", "--link-mode", "--index-strategy", "--prerelease", "--resolution"),
    "--tls-ca-store",
)


class ExportCommand(NamedTuple):
    """What to export, and the paths that tell where the command ran."""

    arguments: tuple[str, ...]
    """Those that may go to uv."""
    refused: tuple[str, ...]
    """Words that `pins` doesn't know, so that it can't repeat the command."""
    output: str | None
    directory: str
    project: str


def parse_export(quoted: str) -> ExportCommand:
    try:
        words = iter(shlex.split(quoted.replace("\\", "/"))[1:])
    except ValueError:
        return ExportCommand((), (quoted,), None, ".", ".")
    arguments, refused = [], []
    passing: dict[str, str] = {}
    for word in words:
        name, equals, value = word.partition("=")
        if name in (*_WITH_VALUE, *_PASSING_WITH_VALUE) and not equals:
            value = next(words, "")
        if name in _WITH_VALUE:
            arguments.append(f"{name}={value}")
        elif name in _PASSING_WITH_VALUE:
            passing[name] = value
        elif word in _SWITCHES:
            arguments.append(word)
        elif word not in ("export", *_PASSING_SWITCHES):
            refused.append(name)
    output = passing.get("--output-file") or passing.get("-o")
    directory, project = passing.get("--directory", "."), passing.get("--project", ".")
    return ExportCommand(tuple(arguments), tuple(refused), output, directory, project)
