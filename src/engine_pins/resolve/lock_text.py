"""A solution as the bytes of a native lock."""

import os
import re
from collections.abc import Iterator
from pathlib import Path
from urllib.request import url2pathname

from engine_pins.findings import redact
from engine_pins.formats.entry import INDEX_OPTIONS, Entry
from engine_pins.formats.lock_header import Header, contents_digest
from engine_pins.formats.locks import parse_lock
from engine_pins.formats.text import absolute
from engine_pins.formats.urls import index_address
from engine_pins.resolve.problem import Solution
from engine_pins.resolve.replay import like_the_old_lock
from engine_pins.workspace.digest import inputs_digest, sources_digest
from engine_pins.workspace.files import Files
from engine_pins.workspace.inputs import Inputs
from engine_pins.workspace.model import LockSpec


def requirements_body(spec: LockSpec, inputs: Inputs, solution: Solution) -> str:
    entries = [entry for entry in solution.entries if entry.name not in spec.omit]
    options = "".join(f"{line}\n" for line in dict.fromkeys(_index_lines(spec, inputs, entries)))
    return options + ("\n" if options else "") + "".join(map(_block, entries))


def pylock_body(spec: LockSpec, text: str, written_in: Path, root: Path) -> str:
    """uv's pylock, without what belongs to the temporary folder that it was written in."""

    def moved(match: re.Match[str]) -> str:
        return f'path = "{_from_lock(absolute(match[1], written_in), spec)}"'

    def within_repository(match: re.Match[str]) -> str:
        """uv gives a wheel from a `--find-links` folder a URL that holds in this checkout alone."""
        path = Path(url2pathname(match[1]))
        return f'path = "{_from_lock(path, spec)}"' if path.is_relative_to(root) else match[0]

    text = re.sub(r'(?m)^index = "file:[^"]*/routed-[^"]*"\n', "", text)
    text = re.sub(r'\bpath = "([^"]*)"', moved, text)
    return re.sub(r'\burl = "file://(/[^"]*)"', within_repository, text)


def with_header(
    spec: LockSpec, inputs: Inputs, files: Files, body: str, solution: Solution
) -> bytes:
    """In the encoding and newlines of the lock that it replaces."""
    body = redact(body)
    lock = parse_lock(body.encode(), spec.output)
    header = Header(
        spec.target,
        inputs_digest(spec, inputs, files, lock),
        contents_digest(lock.entries),
        sources_digest(spec, inputs),
        tuple(pin for pin in solution.versions.items() if pin[0] in spec.omit),
    )
    return like_the_old_lock(f"{header.render()}\n{body}", spec, files)


def _index_lines(spec: LockSpec, inputs: Inputs, entries: list[Entry]) -> Iterator[str]:
    locked = {entry.name for entry in entries}
    for index in spec.indexes:
        # A link to each routed package's page, since a whole extra index would shadow others.
        url = index_address(index.written or index.url)
        for name in filter(locked.__contains__, index.packages):
            yield f"--find-links {url}" + ("" if index.kind == "find-links" else f"/{name}/")
        if not index.packages:
            yield f"--extra-index-url {url}"
    extra = {index_address(it.written or it.url) for it in spec.indexes if not it.packages}
    for option in inputs.options:
        is_repeat = (
            option.name == "--extra-index-url" and index_address(option.written or "") in extra
        )
        if option.name == "--find-links" and "://" not in (option.value or ""):
            folder = absolute(option.value or "", option.path.parent)
            yield f"--find-links {_from_lock(folder, spec)}"
        elif option.name in INDEX_OPTIONS and not is_repeat:
            yield str(option)


def _from_lock(path: Path, spec: LockSpec) -> str:
    return Path(os.path.relpath(path, spec.output.parent)).as_posix()


def _block(entry: Entry) -> str:
    # pip refuses extras in a constraints file, and a lock is often used as one.
    requirement = entry._replace(extras=()).requirement()
    text = " \\\n    ".join([requirement, *(f"--hash={value}" for value in entry.hashes)]) + "\n"
    if len(entry.via) == 1:
        return f"{text}    # via {entry.via[0]}\n"
    sources = "".join(f"    #   {source}\n" for source in entry.via)
    return f"{text}    # via\n{sources}" if sources else text
