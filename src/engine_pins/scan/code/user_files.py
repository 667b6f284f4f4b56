"""Which of the user's files are Python, and which modules are their own."""

import ast
import os
import re
from collections.abc import Collection, Iterator, Sequence
from pathlib import Path

from engine_pins.formats.text import decode, printable, read_bytes, to_lf
from engine_pins.python.source import parse_source, statements
from engine_pins.scan.code.breaks import Symbol
from engine_pins.workspace.files import Files

_SHEBANG = re.compile(rb"#!.*\b(python|uv run)")
_IMPORT_LINE = re.compile(r"^[ \t]*(?:from|import) (.*)", re.MULTILINE)


def is_notebook(path: Path) -> bool:
    return path.suffix.lower() == ".ipynb"


def is_python(path: Path) -> bool:
    if path.suffix:
        return path.suffix.lower() in (".py", ".pyw") or is_notebook(path)
    try:
        with path.open("rb") as script:
            return bool(_SHEBANG.match(script.readline(200)))
    except OSError:
        return False


def read_code(path: Path, files: Files) -> str:
    # Not through `files.read`, which would keep every file in memory.
    data = files.read(path) if path in files.seen else read_bytes(path)
    return printable(to_lf(decode(data, path).content))


def local_names(paths: Sequence[Path], root: Path) -> set[str]:
    """Top-level names that may be the user's own."""
    inside = (path.relative_to(root) for path in paths if path.is_relative_to(root))
    return {part.removesuffix(".py") for path in inside for part in path.parts}


def shadow(path: Path, text: str, top_levels: Collection[str], root: Path) -> Path | None:
    """The user's own module that this file gets when it imports one of these names.

    A namesake counts only if it has all that the file takes: `backends/engine.py` usually
    wraps the package that it is named after.
    """
    outside = next((p for p in path.parents if not os.path.isfile(p / "__init__.py")), root)
    for folder in dict.fromkeys((outside, root, root / "src")):
        for top_level in sorted(top_levels):
            own = _module_file(folder, top_level)
            if own and own != path and not os.path.isfile(folder / "__init__.py"):
                taken = [symbol for symbol in _imports(text) if symbol.top_level == top_level]
                if taken and all(_may_have(folder, symbol) for symbol in taken):
                    return own
    return None


def imports_own_field(text: str, field: str, paths: Sequence[Path]) -> bool:
    """Whether the file imports one of these whose classes have a field of that name."""
    words = set(re.findall(r"\w+", " ".join(_IMPORT_LINE.findall(text))))
    declaration = re.compile(rf"  {field}: |self\.{field} ?=(?!=)".encode())
    imported = (p for p in paths if (p.parent.name if p.stem == "__init__" else p.stem) in words)
    return any(declaration.search(read_bytes(path)) for path in imported)


def _module_file(folder: Path, module: str) -> Path | None:
    stem = folder.joinpath(*module.split("."))
    return next(filter(os.path.isfile, (stem / "__init__.py", stem.with_suffix(".py"))), None)


def _may_have(folder: Path, symbol: Symbol) -> bool:
    if _module_file(folder, str(symbol)):
        return True
    file = _module_file(folder, symbol.module)
    return bool(file and re.search(rf"\b{symbol.name}\b|import \*".encode(), read_bytes(file)))


def _imports(text: str) -> Iterator[Symbol]:
    for node in statements(parse_source("", False, text).tree.body):
        if isinstance(node, ast.Import):
            yield from (Symbol(alias.name) for alias in node.names)
        elif isinstance(node, ast.ImportFrom) and node.module and not node.level:
            yield from (Symbol(node.module, alias.name.strip("*")) for alias in node.names)
