"""The comment block at the top of a lock that `pins` wrote."""

import hashlib
import re
from collections.abc import Iterable
from dataclasses import asdict, dataclass

from engine_pins.formats.entry import Entry
from engine_pins.formats.target import Target

_FIRST_LINE = "# Compiled by pins. Do not edit: change the inputs and run `pins compile`."
_HEADER_CHARACTERS = 32 * 1024


@dataclass(frozen=True, slots=True)
class Header:
    """What a lock records of how `pins` made it."""

    target: Target
    inputs: str
    """A digest of the parsed inputs and settings."""
    contents: str
    """A digest of the entries, which shows an edit by hand or a bad merge."""
    sources: str = ""
    """A digest of where packages came from; when it changes, hashes are fetched again."""
    omitted: tuple[tuple[str, str], ...] = ()
    """The name and version of each package that was resolved but left out, so that it stays."""

    def render(self) -> str:
        fields = asdict(self.target).items()
        target = " ".join(f"{name}={value}" for name, value in fields if value)
        digests = f"inputs={self.inputs} contents={self.contents} sources={self.sources}"
        lines = [_FIRST_LINE, f"# pins-target: {target}", f"# pins-digest: {digests}"]
        if self.omitted:
            lines.append(f"# pins-omitted: {' '.join(map('@'.join, self.omitted))}")
        return "\n".join(lines) + "\n"


def read_header(content: str) -> Header | None:
    top = content[:_HEADER_CHARACTERS]
    lines = re.findall(r"# pins-(?:target|digest):([^\r\n]*)", top)
    fields = dict(re.findall(r"(?<!\S)(\w+)=(\S+)", " ".join(lines)))
    if "inputs" not in fields:
        return None
    python = fields.get("python", "")
    target = Target(
        python if re.fullmatch(r"[0-9]{1,3}(\.[0-9]{1,3}){1,2}", python) else None,
        fields.get("platform"),
        fields.get("accelerator"),
    )
    left_out = " ".join(re.findall(r"# pins-omitted:([^\r\n]*)", top))
    omitted = tuple(re.findall(r"(?a)(?<!\S)([a-z0-9][a-z0-9-]*)@(\d[\w.+!]*)", left_out))
    contents, sources = fields.get("contents", ""), fields.get("sources", "")
    return Header(target, fields["inputs"], contents, sources, omitted)


def digest(lines: Iterable[str]) -> str:
    """Blind to order and repeats. It guards against accidents, so 64 bits are enough."""
    text = "\n".join(sorted(set(lines)))
    return hashlib.sha256(text.encode(errors="backslashreplace")).hexdigest()[:16]


def contents_digest(entries: Iterable[Entry]) -> str:
    return digest(
        f"{entry.name}{entry.specifier} {entry.url} {marker_key(entry)} "
        + entry.options.replace(" ", "").replace("\t", "")
        for entry in entries
    )


def marker_key(entry: Entry) -> str:
    """Blind to quotes and spaces, which uv, packaging and people each write their own way."""
    return "".join((entry.marker or "").replace("'", '"').split())
