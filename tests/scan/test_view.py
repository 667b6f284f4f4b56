"""Each idiom of a provider, with names that it gives, nearly gives, and may give."""

import pytest
from support.scanning import view_of

LAZY_CLASS = """
    import os
    from types import ModuleType

    def scan(path):
        return {name: "__all__" for name in os.listdir(path)}

    class Lazy(ModuleType):
        def __getattr__(self, name):
            if name in self._table:
                return self._load(name)
            value = None
            if name.endswith("Fast"):
                value = self._load(name[:-4])
            if value is None:
                raise AttributeError(name)
            return value
"""

# The files of `lib`, then what exists, what doesn't and what can't be told.
IDIOMS = {
    "plain bindings": (
        {
            "__init__.py": """
                import os.path, json as js
                from os import sep
                a, (b, *c) = 1, (2, 3)
                d: int = 1
                only_declared: int
                def f(): local = 1
                class K: member = 1
                temporary = 1
                del temporary
            """,
            "sub.py": "",
            "folder/deep.py": "",
        },
        "os js sep a b c d f K sub folder folder:deep __file__ __path__",
        "json path only_declared local member temporary folder:other other:",
        "",
    ),
    "lists that change, and enums that spill": (
        {
            "__init__.py": "from .marked import *\nfrom .pruned import *",
            "tools.py": """
                import sys
                def export(function):
                    sys.modules[function.__module__].__all__.append(function.__name__)
                    return function
            """,
            "marked.py": """
                from .tools import export
                __all__ = []
                @export
                def public(): ...
                def private(): ...
            """,
            "pruned.py": "taken_off = 1\n__all__ = ['taken_off']\n__all__.remove('taken_off')",
            "flags.py": "import enum\n@enum.global_enum\nclass Flag(enum.IntFlag):\n    ON = 1",
        },
        "marked:public",
        "private flags:OFF flags.Flag:",
        "public taken_off flags:ON",
    ),
    "branches": (
        {
            "__init__.py": """
                import sys, typing
                if typing.TYPE_CHECKING:
                    typed = 1
                if sys.version_info >= (3, 10):
                    modern = 1
                else:
                    ancient = 1
                if sys.platform == "win32":
                    windows = 1
                if sys.argv:
                    both = one_side = 1
                else:
                    both = 2
                try:
                    from elsewhere import fallback, optional
                except ImportError:
                    fallback = None
                try:
                    from elsewhere import required
                except ImportError:
                    raise RuntimeError
                with open(__file__) as handle:
                    inside = 1
                def later():
                    global declared
                    declared = 1
            """
        },
        "modern both fallback required handle inside",
        "typed ancient windows",
        "one_side optional declared",
    ),
    "star imports": (
        {
            "__init__.py": "from .listed import *\nfrom .bare import *\ndel dropped",
            "listed.py": """
                from . import more
                from .more import *
                __all__ = ["a", "_b"] + more.__all__
                __all__ += ["c"]
                __all__.append("d")
                a = _b = c = d = unlisted = 1
            """,
            "more.py": "__all__ = ('e',)\ne = 1",
            "bare.py": "from lib import *\npublic = _private = dropped = 1",
        },
        "a _b c d e public",
        "unlisted _private dropped",
        "",
    ),
    "an export list that a decorator fills": (
        {
            "__init__.py": "from .api import *",
            "api.py": """
                __all__ = ["a"]
                def export(function):
                    __all__.append(function.__name__)
                    return function
                a = 1
                @export
                def decorated(): ...
            """,
        },
        "a",
        "absent",
        "decorated",
    ),
    "compiled extensions": (
        {
            "__init__.py": "from ._core import named",
            "_core.cpython-312-x86_64-linux-gnu.so": "",
            "starred.py": "from ._core import *",
            "pure.py": "import cython\na = 1",
            "built.py": "import cython\n@cython.cfunc\ndef hidden(): ...",
            "built.cpython-312-x86_64-linux-gnu.so": "",
            "twin.py": "a = 1",
            "twin.cpython-312-x86_64-linux-gnu.so": "",
        },
        "named _core twin:a pure:a",
        "other twin:b",
        "_core:anything _core.inner: starred:anything built:hidden",
    ),
    "a star import of another package": (
        {"__init__.py": "from elsewhere import *\na = 1"},
        "a",
        "",
        "anything",
    ),
    "a lazy table": (
        {
            "__init__.py": """
                import sys
                from typing import TYPE_CHECKING
                from ._lazy import Lazy
                _structure = {"a": ["A"]}
                _structure["b"] = ["B"]
                _structure["a"].extend(["C"])
                try:
                    import accelerator
                except ImportError:
                    pass
                else:
                    _structure["c"] = ["Optional"]
                if TYPE_CHECKING:
                    from .a import A, Stale
                else:
                    sys.modules[__name__] = Lazy(__name__, globals()["__file__"], _structure)
            """,
            "_lazy.py": LAZY_CLASS,
            "a.py": "A = C = Stale = Unlisted = 1",
        },
        "A B C a",
        "Stale Unlisted FastA other:",
        "AFast Optional",
    ),
    "a lazy scan of a folder": (
        {
            "__init__.py": """
                import sys
                from pathlib import Path
                from ._lazy import Lazy, scan
                found = scan(Path(__file__).parent / "models")
                sys.modules[__name__] = Lazy(__name__, found)
            """,
            "_lazy.py": LAZY_CLASS,
            "models/one/modeling.py": """
                class Model: ...
                class Hidden: ...
                @requires("x")
                class Marked: ...
                __all__ = [
                    "Model",
                ]
            """,
            "outside.py": "__all__ = ['Outside']\nOutside = 1",
        },
        "Model",
        "Hidden Outside",
        "Marked",
    ),
    "a replacement that is not understood": (
        {"__init__.py": "import sys, other\nsys.modules[__name__] = other"},
        "",
        "",
        "anything inner:",
    ),
    "alias modules": (
        {
            "__init__.py": """
                import sys, types
                def alias(name):
                    sys.modules[name] = types.ModuleType(name)
                alias(f"{__name__}.old")
                for model in sys.argv:
                    alias(f"{__name__}.models.{model}_fast")
            """,
            "models/__init__.py": "",
        },
        "",
        "older: models.one_slow:",
        "old old: old:name models.one_fast:",
    ),
    "a finder": (
        {
            "__init__.py": "",
            "extern/__init__.py": "import sys\nsys.meta_path.append(object())",
        },
        "",
        "other:",
        "extern.anything:",
    ),
    "a hook with a table": (
        {
            "__init__.py": """
                from importlib import import_module
                TABLE = {"A": ".a"}
                def __getattr__(name):
                    if name in TABLE:
                        return getattr(import_module(TABLE[name], __package__), name)
                    if name == "old":
                        return 1
                    if name.startswith("make_"):
                        return build(name)
                    raise AttributeError(name)
            """,
            "a.py": "A = B = 1",
        },
        "A old",
        "B older remake_x",
        "make_x",
    ),
    "a hook from a factory": (
        {
            "__init__.py": """
                from ._attach import attach
                __getattr__, __all__ = attach({"a": ["A"]})
            """,
            "_attach.py": """
                def attach(table):
                    homes = {name: home for home, names in table.items() for name in names}
                    def hook(name):
                        try:
                            return homes[name]
                        except KeyError:
                            raise AttributeError(name) from None
                    return hook, list(homes)
            """,
        },
        "A",
        "B",
        "",
    ),
    "a hook that forwards": (
        {
            "__init__.py": "def __getattr__(name):\n    return getattr(load(), name)",
            "old.py": "from . import new\ndef __getattr__(name):\n    return getattr(new, name)",
            "new.py": "a = 1",
        },
        "",
        "old:b",
        "anything old:a",
    ),
    "a hook with a registry": (
        {
            "__init__.py": """
                REGISTRY = {}
                def __getattr__(name):
                    if name in REGISTRY:
                        return REGISTRY[name]
                    raise AttributeError(name)
            """
        },
        "",
        "",
        "anything",
    ),
    "a hook that refuses a name behind an open star": (
        {
            "__init__.py": """
                from elsewhere import *
                def __getattr__(name):
                    if name in {"removed": "use another"}:
                        raise AttributeError("it was removed")
                    raise AttributeError(name)
            """
        },
        "",
        "removed",
        "other",
    ),
    "writes to the namespace": (
        {
            "__init__.py": "",
            "updated.py": "globals().update(load())",
            "handed.py": "names = globals()\nbuild(names)",
            "itself.py": "import sys\nsetattr(sys.modules[__name__], input(), 1)",
            "looped.py": "for name in ('a', 'b'):\n    globals()[f'get_{name}'] = 1",
            "read.py": "names = locals()\nnames['names'].x = 'x' in globals()",
            "helped.py": "from .helper import fill\nfill(__name__)",
            "helper.py": "import sys\ndef fill(name): vars(sys.modules[name]).update(a=1)",
            "executed.py": "exec('def made(): ...')",
            "enums.py": """
                import enum, sys
                class Mode(enum.Enum):
                    FAST = 1
                for mode in Mode:
                    setattr(sys.modules[__name__], mode.name, mode.value)
            """,
        },
        "",
        "looped:get_c read:x enums:SLOW executed:x",
        "updated:x handed:x itself:x looped:get_a helped:a enums:FAST executed:made",
    ),
    "a name that the package patches in": (
        {"__init__.py": "from . import inner\ninner.added=1", "inner.py": ""},
        "",
        "inner:other",
        "inner:added",
    ),
    "a helper that tidies its caller": (
        {
            "__init__.py": """
                from .tools import install, tidy
                kept = flag = spare = 1
                if install():
                    tidy()
            """,
            "tools.py": """
                import sys
                def install():
                    caller_globals = sys._getframe(1).f_globals
                    del caller_globals["flag"]
                    caller_globals.pop("spare", None)
                def tidy():
                    del sys._getframe(1).f_globals[tidy.__name__]
            """,
        },
        "kept install",
        "",
        "flag spare tidy",
    ),
    "an extended path": (
        {
            "__init__.py": "print(__path__)",
            "plugins/__init__.py": "__path__ = extend_path(__path__, __name__)",
        },
        "",
        "other:",
        "plugins.other:",
    ),
    "source that can't be parsed": (
        {"__init__.py": "", "future.py": "def f(:\n", "deep.py": "x = " + "(" * 500 + ")" * 500},
        "future:",
        "",
        "future:f deep:x",
    ),
    "source that would exhaust a careless reader": (
        {
            "__init__.py": "a = 'ab'\n"
            + "a = a + a\n" * 60
            + "def __getattr__(name):\n    return a and __getattr__(name + name)"
        },
        "a",
        "",
        "b",
    ),
}


def ask(view, question):
    """`name` in lib itself, `module:name`, or `module:` for the module."""
    module, _, name = question.rpartition(":")
    module = f"lib.{module}".rstrip(".")
    return view.name_exists(module, name) if name else view.module_exists(module)


@pytest.mark.parametrize("idiom", IDIOMS)
def test_idiom(index, idiom):
    files, *groups = IDIOMS[idiom]
    index.add("lib", "1", files={f"lib/{path}": text for path, text in files.items()})
    view = view_of({"lib": "1"})
    answers = zip(groups, (True, False, None), strict=True)
    expected = {question: answer for group, answer in answers for question in group.split()}
    assert {question: ask(view, question) for question in expected} == expected


def test_a_namespace_spans_wheels(index):
    index.add("ns-api", "1", files={"ns/api/__init__.py": "a = 1"})
    index.add("ns-sdk", "1", files={"ns/sdk/__init__.py": "", "ns/api/plugin.py": ""})
    view = view_of({"ns-api": "1", "ns-sdk": "1"})
    modules = ("ns.sdk", "ns.api.plugin", "ns.api.other", "ns.other")
    assert [view.module_exists(module) for module in modules] == [True, True, False, None]


@pytest.mark.parametrize(
    "files",
    [
        {"lib.pth": "# a root\nvendor/packages\n", "vendor/packages/lib/__init__.py": "a = 1"},
        {"lib-1.data/purelib/lib/__init__.py": "a = 1"},
        {"lib.py": "a = 1"},
    ],
)
def test_import_roots(index, files):
    index.add("lib", "1", files=files)
    view = view_of({"lib": "1"})
    assert (view.name_exists("lib", "a"), view.name_exists("lib", "b")) == (True, False)


@pytest.mark.parametrize("root", ["", "src/"])
@pytest.mark.parametrize(("beside", "unlisted"), [("notes.txt", False), ("speed.pyx", None)])
def test_an_sdist(index, root, beside, unlisted):
    files = {f"{root}lib/__init__.py": "a = 1", f"{root}lib/{beside}": "", "tests/__init__.py": ""}
    index.add("lib", "1", files=files, sdist=True)
    view = view_of({"lib": "1"})
    assert view.name_exists("lib", "a") is True
    assert view.module_exists("lib.speed") is unlisted
    assert view.module_exists("tests") is None


def test_nothing_is_run(index, tmp_path):
    mark = tmp_path / "ran"
    source = f"def __getattr__(name):\n    return open({str(mark)!r}, 'w')\n__getattr__('x')"
    index.add("lib", "1", files={"lib/__init__.py": source})
    assert view_of({"lib": "1"}).name_exists("lib", "x") is None
    assert not mark.exists()
