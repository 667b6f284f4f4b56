"""uv's output in the layout of pip-compile, so that pip-compile finds nothing to change."""

import re
from collections.abc import Sequence

from packaging.markers import Marker

from engine_pins.formats.compile_command import CompileCommand
from engine_pins.formats.entry import Entry, normalise
from engine_pins.formats.requirements import RequirementsFile

# pip-compile's own wording, which has to match to the letter.
_UNSAFE = "# The following packages are considered to be unsafe in a requirements file:\n"
_UNPINNED = (
    "# WARNING: The following packages were not pinned, but pip requires them to be\n"
    "# pinned when the requirements file includes hashes and the requirement is not\n"
    "# satisfied by a package already installed. Consider using the --allow-unsafe flag.\n"
)


def unsafe_packages(command: CompileCommand) -> tuple[str, ...]:
    """Those that pip-compile lists apart, and pins only under `--allow-unsafe`."""
    named = tuple(map(normalise, command.values("--no-emit-package")))
    return named or ("distribute", "pip", "setuptools")


def in_pip_compile_layout(
    new: RequirementsFile,
    old: RequirementsFile,
    command: CompileCommand,
    requirements: Sequence[Entry],
    options: Sequence[str],
) -> str:
    """All that goes below the header. `requirements` are the direct ones that apply."""
    markers = {it.name: str(Marker(it.marker)) for it in requirements if it.marker}
    verbatim = {it.name for it in requirements if it.specifier.startswith("===")}
    unsafe = [entry for entry in new.entries if entry.name in unsafe_packages(command)]
    spellings = {_source_key(source): source for entry in old.entries for source in entry.via}

    def block(entry: Entry) -> str:
        sources = sorted(spellings.get(_source_key(source), source) for source in entry.via)
        marker = markers.get(entry.name)
        return _block(entry, new.text.content, marker, entry.name in verbatim, sources)

    parts = [*options, "\n" if options else ""]
    parts += [block(entry) for entry in new.entries if entry not in unsafe]
    if unsafe and command.switch("--allow-unsafe"):
        parts += ["\n", _UNSAFE, *(block(entry) for entry in unsafe)]
    elif unsafe:
        heading = _UNPINNED if command.switch("--generate-hashes") else _UNSAFE
        parts += ["\n", heading, *(f"# {entry.name}\n" for entry in unsafe)]
    return "".join(parts)


def _block(
    entry: Entry, content: str, marker: str | None, is_verbatim: bool, sources: list[str]
) -> str:
    line = content[entry.start : entry.end]
    requirement = re.split(r"\s+# via ", line)[0].rstrip()
    requirement = re.sub(r"^[\w.-]+\[.*?\]", lambda name: name[0].replace(" ", ""), requirement)
    if is_verbatim:
        requirement = re.sub("==+", "===", requirement, count=1)
    if marker and not entry.marker and not entry.url:
        name, space, rest = requirement.partition(" ")
        requirement = f"{name} ; {marker}{space}{rest}"
    if not sources:
        return f"{requirement}\n"
    if "# via " in line:
        return f"{requirement:24}  # via {', '.join(sources)}\n"
    is_split = len(sources) > 1 and content.count("\n", entry.end, entry.block_end) > 1
    listed = (
        "".join(f"\n    #   {source}" for source in sources)
        if is_split
        else f" {', '.join(sources)}"
    )
    return f"{requirement}\n    # via{listed}\n"


def _source_key(source: str) -> str:
    """The two tools spell a project's name and a path in different ways."""
    return normalise(source.replace("\\", "/").replace("./", ""))
