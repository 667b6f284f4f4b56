"""Keeping tokens out of a pylock file, which spells out each URL and can hold no variable."""

import os
import re
from collections.abc import Iterator
from typing import NamedTuple

from engine_pins.findings import InputError
from engine_pins.formats.locks import lock_format
from engine_pins.index.view import IndexView
from engine_pins.workspace.files import Files
from engine_pins.workspace.inputs import read_inputs
from engine_pins.workspace.model import LockSpec

_SECRET_NAME = r"TOKEN|SECRET|KEY|PASS|AUTH|CREDENTIAL"
# Anything shorter is a name such as `cu130` or `nightly`, unless its variable says otherwise.
_SHORTEST_TOKEN = 8
# A whole part of a path: long, with letters and digits, and not a project's GUID.
_LOOKS_LIKE_A_TOKEN = r"(?<=/)(?=[\w-]*\d)(?=[\w-]*[A-Za-z])(?![0-9a-f-]{36}/)[\w-]{16,}(?=/)"


class Token(NamedTuple):
    """A secret, and words that name it without showing it."""

    origin: str
    value: str


def refuse_tokens(spec: LockSpec, data: bytes, view: IndexView, files: Files) -> None:
    """Raises InputError if these new bytes of the lock hold a token from the environment."""
    if lock_format(spec.output) != "pylock":
        return
    for origin, token in (*_values_in_paths(spec, files), *_tokens_from_outside(view)):
        if re.search(rb"\b(?:url|index) = \"[^\"]*" + re.escape(token.encode()), data):
            message = f"{files.name(spec.output)} would show {origin}, in the path of a URL"
            hint = (
                "give a token as the URL's password (`https://user:${TOKEN}@host/`), or write a "
                "requirements lock, which keeps the variable; spell out a value that is no secret"
            )
            raise InputError.at(spec.origin.path, spec.origin.line, message, hint)


def _values_in_paths(spec: LockSpec, files: Files) -> Iterator[Token]:
    inputs = read_inputs(spec, files)
    written = [index.written or "" for index in spec.indexes]
    written += [option.written or "" for option in inputs.options]
    written += [entry.url or "" for entry in (*inputs.requirements, *inputs.overrides)]
    for url in written:
        for name in re.findall(r"\$\{(\w+)\}", _path(url)):
            value = os.environ.get(name, "")
            if len(value) >= _SHORTEST_TOKEN or (value and re.search(_SECRET_NAME, name)):
                yield Token(f"the value of {name}", value)


def _tokens_from_outside(view: IndexView) -> Iterator[Token]:
    """Of a URL that the repository doesn't spell out, only its look tells which part is secret."""
    for index in view.all_indexes:
        is_outside = index.origin and (index.has_variable or not index.is_committed)
        if is_outside and index.url and index.url.startswith("http"):
            for part in re.findall(_LOOKS_LIKE_A_TOKEN, f"{_path(index.url)}/"):
                if part not in (index.written or "") or not index.is_committed:
                    yield Token("what looks like a token of one of your indexes", part)


def _path(url: str) -> str:
    return re.sub(r"^(?:[\w+]+://)?[^/]*", "", url)
