"""Which modules a wheel or an sdist installs, from its list of files."""

import posixpath
import re
import sys
from collections.abc import Iterable, Iterator
from functools import cached_property
from importlib.util import decode_source
from typing import Literal, NamedTuple

from engine_pins.index.client import Archive
from engine_pins.python.source import Source, parse_outline

_EXTENSIONS = (".so", ".pyd", ".pyc")
_COMPILED_SOURCES = (".c", ".cc", ".cpp", ".cu", ".pyx", ".rs", ".f", ".f90", ".proto", ".in")
_SDIST_ROOTS = ("src/", "lib/", "python/", "")
NOT_A_LIBRARY = re.compile(r"setup|conftest|noxfile|(test|doc|example|script|benchmark|tool)s?")
_ADDED_FOLDER = re.compile(r"""sys\.path\.\w+\(.*?(\w+)\.__path__\[0\], *["']([\w/]+)["']\)""")
_DATA_ROOT = re.compile(r"[^/]+\.data/(?:purelib|platlib)/")


class ModuleFile(NamedTuple):
    """Where a module is in its release's archive."""

    kind: Literal["module", "package", "namespace", "extension"]
    path: str
    layout: "Layout"

    @property
    def has_compiled_twin(self) -> bool:
        stem = self.path.removesuffix("py")
        names = self.layout.archive.names
        return any(name.startswith(stem) and name.endswith((".so", ".pyd")) for name in names)


class Layout:
    """One release, opened: its modules and their source."""

    def __init__(self, name: str, version: str, archive: Archive) -> None:
        self.name, self.version, self.archive = name, version, archive
        self.roots_from_others: list[str] = []

    def __str__(self) -> str:
        return f"{self.name} {self.version}"

    @cached_property
    def modules(self) -> dict[str, ModuleFile]:
        found: dict[str, ModuleFile] = {}
        for installed, path in self._installed():
            folder, _, filename = installed.rpartition("/")
            stem = filename.partition(".")[0]
            package = folder.replace("/", ".")
            if "." in folder or "-" in package.partition(".")[0]:
                continue
            self._add_folders(package, found)
            is_source = filename == f"{stem}.py"
            if not is_source and not filename.endswith(_EXTENSIONS):
                continue
            module = package if stem == "__init__" else f"{package}.{stem}".lstrip(".")
            file = ModuleFile("package" if stem == "__init__" else "module", path, self)
            file = file if is_source else file._replace(kind="extension")
            # Compiled code beside its own source, as mypyc ships it, has the source's names.
            if module not in found or _precedence(file) < _precedence(found[module]):
                found[module] = file
        return found

    @cached_property
    def top_levels(self) -> frozenset[str]:
        with_code = (name for name, file in self.modules.items() if file.kind != "namespace")
        return frozenset(name.partition(".")[0] for name in with_code) - sys.stdlib_module_names

    @cached_property
    def builds_modules(self) -> bool:
        """Whether a build may add modules that the archive doesn't list."""
        sources = (name for name in self.archive.names if name != "MANIFEST.in")
        return not self.archive.file.is_wheel and any(
            name.endswith(_COMPILED_SOURCES) for name in sources
        )

    @cached_property
    def added_roots(self) -> list[str]:
        """The folders that its `.pth` files put on `sys.path`, by a line or by a statement."""
        roots = []
        for path in self.archive.names:
            if not path.endswith(".pth") or "/" in _DATA_ROOT.sub("", path, count=1):
                continue
            for line in self.archive.read(path).decode(errors="replace").splitlines():
                if line.startswith(("import ", "import\t")):
                    roots += [f"{top}/{folder}/" for top, folder in _ADDED_FOLDER.findall(line)]
                elif line.strip() and not line.startswith("#"):
                    roots.append(posixpath.normpath(line.strip()) + "/")
        return roots

    def take_roots(self, roots: Iterable[str]) -> None:
        """Another wheel's `.pth` file may name a folder that this one fills."""
        for root in sorted(set(roots) - {*self.added_roots, *self.roots_from_others}):
            if any(path.startswith(root) for path in self.archive.names):
                self.roots_from_others.append(root)
                for listing in ("modules", "top_levels"):
                    self.__dict__.pop(listing, None)

    def sources(self, under: str = "") -> dict[str, str]:
        """The path of each Python module, of all or of those in one package, fetched."""
        paths = {
            name: file.path
            for name, file in self.modules.items()
            if file.kind in ("module", "package") and (not under or name.startswith(f"{under}."))
        }
        self.archive.prefetch(paths.values())
        return paths

    def prefetch(self, modules: Iterable[str]) -> None:
        files = (self.modules[name] for name in modules if name in self.modules)
        self.archive.prefetch(file.path for file in files if file.path.endswith(".py"))

    def text(self, path: str) -> str:
        """Of a Python file. Empty for one that Python can't decode."""
        try:
            return decode_source(self.archive.read(path))
        except (SyntaxError, ValueError, LookupError):
            return ""

    def outline(self, module: str) -> Source:
        """Raises Unparsable."""
        file = self.modules[module]
        return parse_outline(module, file.kind == "package", self.archive.read(file.path))

    def _add_folders(self, package: str, found: dict[str, ModuleFile]) -> None:
        while package and package not in found:
            found[package] = ModuleFile("namespace", "", self)
            package = package.rpartition(".")[0]

    def _installed(self) -> Iterator[tuple[str, str]]:
        """Each file's path below an import root, with its path in the archive."""
        if not self.archive.file.is_wheel:
            yield from self._installed_from_sdist()
            return
        placed = {_DATA_ROOT.sub("", path, count=1): path for path in self.archive.names}
        roots = [*self.added_roots, *self.roots_from_others]
        for installed, path in placed.items():
            yield installed, path
            yield from (
                (installed[len(root) :], path) for root in roots if installed.startswith(root)
            )

    def _installed_from_sdist(self) -> Iterator[tuple[str, str]]:
        names = self.archive.names
        listing = min((n for n in names if n.endswith(".egg-info/top_level.txt")), default=None)
        declared = self.archive.read(listing).decode(errors="replace").split() if listing else []
        roots = [root for root in _SDIST_ROOTS if f"{root}__init__.py" not in self.archive]
        for path in names:
            installed = path.removeprefix(next((r for r in roots if path.startswith(r)), ""))
            top = installed.partition("/")[0].removesuffix(".py")
            if not NOT_A_LIBRARY.fullmatch(top) and (top in declared or not declared):
                yield installed, path


def _precedence(file: ModuleFile) -> int:
    return ("package", "module", "extension", "namespace").index(file.kind)
