"""A Jupyter notebook's code as one module."""

import json
import re
from pathlib import Path
from typing import Any, NamedTuple

from engine_pins.findings import InputError
from engine_pins.formats.text import decode, printable, to_lf
from engine_pins.python.source import Unparsable, parse_source

_JSON_STRING = re.compile(r'"(?:[^"\\]|\\.)*+"')
_MAGIC_LINE = re.compile(r"(\s*)(?:[\w, ]+= *)?[!%](?!=).*|(\s*)(?:\?+[\w.]+|[\w.]+\?+)\s*")
_PYTHON_CELL_MAGICS = ("%%time", "%%capture", "%%prun", "%%writefile")


class Notebook(NamedTuple):
    """The cells that are Python, joined."""

    text: str
    file_lines: list[int]
    """For each line of the text, the line of the file that it is stored on."""
    unparsable: list[tuple[int, str]]
    """The line in the file, and the text, of each cell that was left out."""


def read_notebook(data: bytes, path: Path) -> Notebook:
    """Raises InputError."""
    content = to_lf(decode(data, path).content)
    try:
        cells = [cell for cell in json.loads(content)["cells"] if cell["cell_type"] == "code"]
        sources = [_pieces(cell["source"]) for cell in cells]
    except (ValueError, LookupError, TypeError, RecursionError) as error:
        raise InputError.at(path, None, "this is not a notebook of format 4") from error

    lines: list[str] = []
    notebook = Notebook("", [], [])
    places = _Places(content)
    for pieces in filter(None, sources):
        places.skip_to("source")
        placed = []
        for piece in pieces:
            file_line = places.skip_to(piece)
            placed += [file_line] * piece.count("\n")
        cell = printable("".join(pieces)).replace("\r", "").split("\n")
        code = _without_magics(cell)
        if _is_python(code):
            lines += code
            notebook.file_lines.extend([*placed, file_line][: len(code)])
        else:
            notebook.unparsable.append((placed[0] if placed else file_line, "\n".join(cell)))
    return notebook._replace(text="\n".join(lines))


class _Places:
    """Walks the file's strings in order, since `json` keeps no positions."""

    def __init__(self, content: str) -> None:
        self._content = content
        self._offset = 0
        self._line = 1

    def skip_to(self, text: str) -> int:
        """Move past the next string that is this text, and give its line."""
        for token in _JSON_STRING.finditer(self._content, self._offset):
            if json.loads(token[0]) == text:
                self._line += self._content.count("\n", self._offset, token.end())
                self._offset = token.end()
                break
        return self._line


def _pieces(source: Any) -> list[str]:
    pieces = [source] if isinstance(source, str) else list(source)
    if not all(isinstance(piece, str) for piece in pieces):
        raise TypeError("a cell's source is text")
    return pieces


def _without_magics(cell: list[str]) -> list[str]:
    """Each of IPython's own lines becomes a `pass`. A cell in another language has no lines."""
    if cell[0].startswith("%%") and not cell[0].startswith(_PYTHON_CELL_MAGICS):
        return []
    if _is_python(cell):
        return cell
    lines = []
    is_continued = False
    for line in cell:
        magic = _MAGIC_LINE.fullmatch(line)
        if is_continued:
            lines.append("")
        elif magic:
            lines.append(f"{magic[1] or magic[2] or ''}pass")
        else:
            lines.append(line)
        is_continued = bool(magic or is_continued) and line.endswith("\\")
    return lines


def _is_python(lines: list[str]) -> bool:
    try:
        parse_source("", False, "\n".join(lines))
    except Unparsable:
        return False
    return True
