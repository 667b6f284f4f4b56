"""The user's Python files: their text, and which of them an import finds."""

import hashlib
import re
import sys
from collections.abc import Collection, Iterable
from functools import lru_cache
from importlib.util import decode_source
from pathlib import Path

from engine_pins.findings import InputError
from engine_pins.formats.text import read_bytes, to_lf
from engine_pins.python.scopes import Scope, module_scope
from engine_pins.python.source import Unparsable, parse_source
from engine_pins.scan.code.breaks import Symbol
from engine_pins.scan.code.notebooks import Notebook, read_notebook
from engine_pins.workspace.files import Files

OWN = "<own>"
"""Each of the user's modules is named by its path under this, which no release has as a name."""

_SHEBANG = re.compile(rb"#!.*\b(python|uv run)")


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


class UserFiles:
    """Names each file as a module, and finds it by the name that another imports it under."""

    def __init__(self, paths: Iterable[Path], files: Files) -> None:
        self.files = files
        self.modules: dict[Path, str] = {}
        self.paths: dict[str, Path] = {}
        for path in paths:
            self.modules[path] = _module_name(files.name(path))
            self.paths[self.modules[path]] = path
        self._packages = {name for name, path in self.paths.items() if path.stem == "__init__"}
        self._names: set[str] = set()
        """Of the modules, and of all the folders that they lie in."""
        self._roots: dict[str, list[str]] = {}
        """For each top-level name, the folders from which it could be imported."""
        for module in self.paths:
            self._add(module)
        self._digests: dict[Path, str] = {}
        self._notebooks: dict[Path, Notebook] = {}

    def data(self, path: Path) -> bytes:
        """Raises InputError. `files.read` would keep every file in memory."""
        return self.files.read(path) if path in self.files.seen else read_bytes(path)

    def digest(self, path: Path) -> str:
        if path not in self._digests:
            try:
                self._digests[path] = hashlib.sha256(self.data(path)).hexdigest()
            except InputError:
                self._digests[path] = ""
        return self._digests[path]

    def notebook(self, path: Path) -> Notebook:
        if path not in self._notebooks:
            self._notebooks[path] = read_notebook(self.data(path), path)
        return self._notebooks[path]

    def text(self, path: Path) -> str:
        """Raises InputError or Unparsable."""
        if is_notebook(path):
            return self.notebook(path).text
        try:
            return decode_source(self.data(path))
        except (SyntaxError, ValueError, LookupError) as error:
            raise Unparsable(f"save it as UTF-8 ({error})") from error

    def is_utf8(self, path: Path, first: int, last: int) -> bool:
        """Whether Python reads these lines as an edit does, which knows no coding comment."""
        edited = to_lf(self.files.text(path).content).split("\n")
        return edited[first - 1 : last] == self.text(path).split("\n")[first - 1 : last]

    def scope(self, path: Path) -> Scope:
        """Raises InputError or Unparsable."""
        return _parsed(self.modules[path], path.stem == "__init__", self.text(path))

    def find(self, module: str, importer: Path) -> str | None:
        """The user's module or folder that a dotted name stands for in this file."""
        top_level = module.partition(".")[0]
        if top_level == OWN:
            return module if module in self._names else None
        if top_level in sys.stdlib_module_names:
            return None
        roots = [
            root for root in self._roots.get(top_level, ()) if f"{root}.{module}" in self._names
        ]
        above = [root for root in roots if self.modules[importer].startswith(f"{root}.")]
        if above:
            return f"{max(above, key=len)}.{module}"
        # One that lies elsewhere is taken to be installed, as from `src/`.
        installed = []
        for root in roots:
            if f"{root}.{top_level}" in self._packages or root.endswith(".src"):
                installed.append(root)
        return f"{installed[0]}.{module}" if len(installed) == 1 else None

    def has_name(self, name: str) -> bool:
        """Whether a file or a folder of the user's may be what an import of that name finds."""
        return name == OWN or name in self._roots

    def hiding(self, top_level: str, importer: Path, taken: Collection[Symbol]) -> Path | None:
        """The user's own module that a file gets in the place of a package's.

        A namesake counts only if it has all that the file takes: `backends/engine.py` usually
        wraps the package that it is named after.
        """
        folder = self.modules[importer]
        while folder == self.modules[importer] or (folder in self._packages and folder != OWN):
            folder = folder.rpartition(".")[0]
        for root in (folder, OWN, f"{OWN}.src"):
            own = self.paths.get(f"{root}.{top_level}")
            if not own or own == importer or root in self._packages:
                continue
            if taken and all(self._may_have(root, symbol) for symbol in taken):
                return own
        return None

    def _may_have(self, root: str, symbol: Symbol) -> bool:
        if f"{root}.{symbol}" in self.paths:
            return True
        path = self.paths.get(f"{root}.{symbol.module}")
        return bool(path and re.search(rf"\b{symbol.name}\b|import \*".encode(), self.data(path)))

    def _add(self, module: str) -> None:
        while module != OWN and module not in self._names:
            self._names.add(module)
            module, _, last = module.rpartition(".")
            if module not in self._packages:
                self._roots.setdefault(last, []).append(module)


class OwnModules:
    """The user's modules as one file imports them. It notes each one that it is asked about."""

    def __init__(self, user_files: UserFiles, importer: Path, foreign: Collection[str]) -> None:
        """The `foreign` top-level names are those of the scanned packages."""
        self._user_files = user_files
        self._importer = importer
        self._foreign = foreign
        self._scopes: dict[Path, Scope | None] = {}
        self.consulted: set[str] = set()

    def importer_scope(self) -> Scope:
        """Raises InputError or Unparsable."""
        scope = self._scopes[self._importer] = self._user_files.scope(self._importer)
        return scope

    def has(self, module: str) -> bool:
        return self._find(module) is not None

    def scope(self, module: str) -> Scope | None:
        """None for a folder, and for a file that can't be read."""
        path = self._user_files.paths.get(self._find(module) or "")
        if path and path not in self._scopes:
            try:
                self._scopes[path] = self._user_files.scope(path)
            except (InputError, Unparsable):
                self._scopes[path] = None
        return self._scopes[path] if path else None

    def state(self, modules: Iterable[str]) -> dict[str, str]:
        """What these names stand for now. While it is the same, so is what was learnt of them."""
        state = {}
        for module in modules:
            found = self._user_files.find(module, self._importer) or ""
            path = self._user_files.paths.get(found)
            state[module] = f"{found} {self._user_files.digest(path)}" if path else found
        return state

    def _find(self, module: str) -> str | None:
        if module.partition(".")[0] in self._foreign:
            return None
        self.consulted.add(module)
        return self._user_files.find(module, self._importer)


def _module_name(relative: str) -> str:
    """Any dot but that of `.py` stays in the name, in a form that doesn't split it."""
    parts = relative.removesuffix(".py").replace(".", "\N{MIDDLE DOT}").split("/")
    return ".".join([OWN, *parts]).removesuffix(".__init__")


@lru_cache(maxsize=128)
def _parsed(module: str, is_package: bool, text: str) -> Scope:
    return module_scope(parse_source(module, is_package, text))
