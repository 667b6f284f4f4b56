"""`stale-lock` for a git requirement whose tag is not the commit in the lock."""

import os
import subprocess
from collections.abc import Iterator
from urllib.parse import urlsplit

from engine_pins.checks.direct import remote, unresolved_revision
from engine_pins.checks.model import CheckedLock, Gap, Result, pin
from engine_pins.formats.requirements import expand_variables

_GIT_SECONDS = 60


def check_tags(checked: CheckedLock, *, offline: bool) -> Iterator[Result]:
    for wanted in (*checked.inputs.requirements, *checked.inputs.overrides):
        entry = unresolved_revision(wanted, checked)
        asked, locked = remote(wanted.url), remote(entry and entry.url)
        if not (entry and asked and locked and wanted.url and checked.applies(wanted)):
            continue
        commits = None if offline else _commits(wanted.url, asked.revision)
        if commits is None:
            yield Gap(str(wanted), "git could not list the repository's tags")
        elif locked.revision in commits.values():
            continue
        elif f"refs/heads/{asked.revision}" in commits:
            yield Gap(str(wanted), "its branch has moved on, or is another one")
        else:
            message = f"the tag {asked.revision} is not the commit of {pin(entry)} in {{locks}}"
            yield checked.error(wanted, "stale-lock", message)


def _commits(url: str, revision: str) -> dict[str, str] | None:
    """By their full names, the branches and tags that are called so. None if git fails."""
    parts = urlsplit(expand_variables(url).removeprefix("git+"))
    repository = f"{parts.scheme}://{parts.netloc}{parts.path.partition('@')[0]}"
    try:
        done = subprocess.run(
            ["git", "ls-remote", "--", repository, revision, f"{revision}^{{}}"],
            env={**os.environ, "GIT_TERMINAL_PROMPT": "0"},
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            timeout=_GIT_SECONDS,
            check=True,
        )
    except (OSError, subprocess.SubprocessError):
        return None
    return {name: commit for commit, name in map(str.split, done.stdout.splitlines())}
