"""Keeping tokens out of a pylock file, which spells out each URL and can hold no variable."""

import os
import re
from collections.abc import Iterator

from engine_pins.findings import InputError
from engine_pins.formats.locks import lock_format
from engine_pins.formats.requirements import expand_variables
from engine_pins.workspace.files import Files
from engine_pins.workspace.inputs import read_inputs
from engine_pins.workspace.model import LockSpec

_SECRET_NAME = r"TOKEN|SECRET|KEY|PASS|AUTH|CREDENTIAL"
# Anything shorter is a name such as `cu130` or `nightly`, unless its variable says otherwise.
_SHORTEST_TOKEN = 8
# A whole part of a path: long, with letters and digits, and not a project's GUID.
_LOOKS_LIKE_A_TOKEN = r"(?<=/)(?=[\w-]*\d)(?=[\w-]*[A-Za-z])(?![0-9a-f-]{36}/)[\w-]{16,}(?=/)"


def refuse_tokens(spec: LockSpec, data: bytes, files: Files) -> None:
    """Raises InputError if these new bytes of the lock hold a token from the environment."""
    if lock_format(spec.output) != "pylock":
        return
    for origin, token in _tokens(spec, files):
        if re.search(rb"\b(?:url|index|path) = \"[^\"]*" + re.escape(token.encode()), data):
            message = f"{files.name(spec.output)} would show {origin}, in the path of a URL"
            hint = (
                "give a token as the URL's password (`https://user:${TOKEN}@host/`), or write a "
                "requirements lock, which keeps the variable; spell out a value that is no secret"
            )
            raise InputError.at(spec.origin.path, spec.origin.line, message, hint)


def _tokens(spec: LockSpec, files: Files) -> Iterator[tuple[str, str]]:
    """Each with words that name it without showing it."""
    inputs = read_inputs(spec, files)
    written = [index.written or "" for index in spec.indexes]
    written += [option.written or "" for option in inputs.options]
    written += [entry.url or "" for entry in (*inputs.requirements, *inputs.overrides)]
    for url in written:
        path = re.sub(r"^(?:[\w+]+://)?[^/]*", "", url)
        for name in re.findall(r"\$\{(\w+)\}", path):
            value = os.environ.get(name, "")
            if len(value) >= _SHORTEST_TOKEN or (value and re.search(_SECRET_NAME, name)):
                yield f"the value of {name}", value
        if url.startswith("${"):
            for token in _tokens_in(expand_variables(url.partition("/")[0])):
                yield f"a token from {url.partition('/')[0]}", token


def _tokens_in(url: str) -> list[str]:
    path = re.sub(r"^[\w+]+://[^/]*", "", url)
    return re.findall(_LOOKS_LIKE_A_TOKEN, f"{path}/")
