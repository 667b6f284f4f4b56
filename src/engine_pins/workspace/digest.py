"""The digests in a lock's header: what its inputs mean, not how they are written."""

from collections.abc import Iterable, Iterator

from engine_pins.findings import redact
from engine_pins.formats.entry import INDEX_OPTIONS, Entry
from engine_pins.formats.lock_header import digest, marker_key
from engine_pins.formats.locks import Lock
from engine_pins.formats.urls import index_address
from engine_pins.workspace.files import Files
from engine_pins.workspace.inputs import Inputs, held_entries
from engine_pins.workspace.model import LockSpec


def inputs_digest(spec: LockSpec, inputs: Inputs, files: Files, lock: Lock) -> str:
    """Limits count only for the packages in the lock, so a monorepo's other pins can move."""
    resolved = {*lock.by_name, *spec.omit}
    limits = (*inputs.limits, *held_entries(spec, inputs, files))
    projects = (path for path in inputs.unread if files.exists(path))
    return digest(
        [
            f"target {spec.target.python} {spec.target.platform} {spec.target.accelerator}",
            f"settings {spec.exclude_newer} {spec.hashes} {sorted(spec.omit)}",
            redact(f"uv-args {spec.uv_args}"),
            f"subset {spec.subset_of is not None}",
            *_sources(spec, inputs),
            *(redact(f"option {option}") for option in inputs.options),
            *(f"need {_meaning(entry)}" for entry in inputs.requirements),
            *(f"project {files.text(path).content.split()}" for path in projects),
            *(f"override {_meaning(entry)}" for entry in inputs.overrides),
            *_limit_lines(entry for entry in limits if entry.name in resolved),
        ]
    )


def sources_digest(spec: LockSpec, inputs: Inputs) -> str:
    """The workspace's own indexes. The user's default index is left out: mirrors differ."""
    return digest(_sources(spec, inputs))[:8]


def is_current(spec: LockSpec, inputs: Inputs, files: Files) -> bool:
    """Whether `pins` wrote the lock from these inputs, and nobody has edited it since."""
    lock = files.lock(spec.output)
    return (
        lock is not None
        and lock.header is not None
        and lock.header.inputs == inputs_digest(spec, inputs, files, lock)
        and not lock.was_edited
    )


def _sources(spec: LockSpec, inputs: Inputs) -> Iterator[str]:
    for priority, index in enumerate(spec.indexes):
        url = index.written or index.url
        # Stored digests took a URL that starts with `${VAR}` for a bare scheme.
        address = redact(index_address(url if "://" in url else f"{url}://"))
        yield f"index {priority} {address} {sorted(index.packages)}"
    for option in inputs.options:
        if option.name in INDEX_OPTIONS:
            yield redact(f"index {option}")


def _limit_lines(entries: Iterable[Entry]) -> Iterator[str]:
    return (f"limit {_meaning(entry._replace(extras=()))}" for entry in entries)


def _meaning(entry: Entry) -> str:
    specifier = ",".join(sorted(entry.specifier.split(",")))
    marker = marker_key(entry)
    url = redact(entry.url) if entry.url else ""
    return f"{entry.name} {sorted(entry.extras)} {specifier} {url} {entry.editable} {marker}"
