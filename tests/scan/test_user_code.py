"""In each sample, a comment names what its line should give. Other lines should give nothing."""

import re
from textwrap import dedent

import pytest
from support.scanning import scan_text

LIBRARY = """
    import enum, functools
    from dataclasses import dataclass, field
    from typing import ClassVar
    import msgspec, pydantic
    from elsewhere import Base, wrap

    __version__ = "2.0"

    def kept(a, /, b=1, *, c=2): ...
    def open_ended(**options): print(options)
    def make() -> "Engine": return build()

    def renamed(old):
        def decorate(function):
            def wrapper(**options):
                options["new"] = options.pop(old)
                return function(**options)
            return wrapper
        return decorate

    def logged(function):
        @functools.wraps(function)
        def wrapper(*args, **options):
            return function(*args, **options)
        return wrapper

    @renamed("old")
    def migrated(new): ...
    @logged
    def traced(a): ...
    @wrap
    def wrapped(a): ...

    class Loader:
        def __init__(self, module): ...
    class Child(Loader): ...
    class Forwarding(Loader):
        def __init__(self, own=1, **rest):
            super().__init__(**rest)
    class Foreign(Base): ...

    @dataclass
    class Arguments:
        model: str
    @dataclass
    class MoreArguments(Arguments):
        port: int = 0
    @dataclass
    class Settings:
        mode: str = "legacy"
        shared: ClassVar[int] = 1
        derived: int = field(init=False)
    class MoreSettings(Settings):
        no_field: int = 1
    @dataclass(init=False)
    class Described(Loader):
        size: int = 1
    STRICT = pydantic.ConfigDict(extra="forbid")
    class Shared(pydantic.BaseModel):
        model_config = STRICT
    def lenient(function):
        def wrapper(*args, **ignored):
            return function(*args)
        return wrapper
    @lenient
    def forgiving(): ...
    class Patched:
        def __init__(self): ...
    Patched.__init__ = open_ended
    class Model:
        @property
        def visual(self): ...
        @functools.cached_property
        def engine(self) -> "Engine": ...
    class Tight:
        def __init__(self): ...
    Tight.__init__=open_ended
    class Set:
        def __init__(self): ...
    setattr(Set, "__init__", open_ended)
    def shortcut(cached=None, **options):
        if cached:
            return cached
        return kept(1, **options)
    def on_demand(cached=None, **options):
        return cached or kept(1, **options)
    def direct(**options):
        def helper():
            return 1
        return kept(helper(), **options)
    class Documented:
        def __call__(self, function):
            function.__doc__ = ""
            return function
    @Documented()
    def read(path): ...
    class Mode(enum.Enum):
        FAST = 1
    class Generated: ...
    for verb in VERBS:
        setattr(Generated, verb, kept)
    def with_methods(cls):
        cls.get = kept
        return cls
    @with_methods
    class Decorated: ...
    class Made(metaclass=Base): ...
    class Late: ...
    Late.get = kept
    class Proxy:
        def __getattr__(self, name): ...
    preset = functools.partial(kept, 1)
    class Engine:
        def __init__(self, **options):
            options.pop("legacy", None)
            self.arguments = Arguments(**options)
        def generate(self, prompts): ...
    class Params(msgspec.Struct):
        n: int = 1
    class Strict(pydantic.BaseModel):
        model_config = pydantic.ConfigDict(extra="forbid")
        size: int = pydantic.Field(alias="length")
    class Message(pydantic.BaseModel):
        model_config = pydantic.ConfigDict(extra="allow")
        reasoning: str
        @property
        def tool_name(self): ...
    class Choice(pydantic.BaseModel):
        message: Message | None
    class Reply(pydantic.BaseModel):
        choices: list[Choice]
"""
EARLIER = """
    import enum, pydantic
    class Message(pydantic.BaseModel):
        reasoning_text: str
        tool_name: str
    class Engine:
        LIMIT = 1
        def beam_search(self): ...
        def replaced(self): ...
    class Mode(enum.Enum):
        SLOW = 1
    class Loader:
        def __init__(self, module):
            self.module = module
    class Getter:
        def get(self): ...
    class Generated(Getter): ...
    class Decorated(Getter): ...
    class Made(Getter): ...
    class Late(Getter): ...
    class Proxy(Getter): ...
    class Foreign(Getter): ...
    from .tools import helper
    def url(): ...
"""
LAZY = {
    "lib/lazy/__init__.py": """
        import sys, types
        class Lazy(types.ModuleType):
            def __getattr__(self, name): ...
        table = {"parts": ["First"]}
        table["parts"].append("Second")
        sys.modules[__name__] = Lazy(__name__, table)
    """,
    "lib/lazy/parts.py": """
        import typing
        class First:
            def __init__(self, size): ...
        class Second(First, typing.Generic[typing.AnyStr]): ...
    """,
}

SAMPLES = {
    "imports and attributes": """
        import lib, lib.tools as tools, other.gone
        import lib.gone  # broken-import
        from lib import (
            kept,
            gone,  # broken-import
        )
        from lib.gone import (  # broken-import
            one,
            two,
        )
        from .lib import gone
        lib.tools.helper, tools.helper.anything, lib.kept.anything
        lib.tools.gone  # broken-import
        def later(tools):
            from lib import gone  # broken-import
            return tools.gone, lib.lost.deeper  # broken-import
        lib.gone.same_fault_as_the_import
    """,
    "handlers": """
        import contextlib, lib
        try:
            from lib import gone
        except ImportError:
            from lib import also_gone  # broken-import
        try:
            from lib import kept
        except ImportError:
            from lib import gone
        try:
            import lib.gone
            from lib import gone  # broken-import
        except ModuleNotFoundError:
            pass
        try:
            from lib import gone  # broken-import
        except ImportError as error:
            raise RuntimeError("install lib") from error
        try:
            from lib import gone  # broken-import
            lib.gone
        except (AttributeError, KeyError):
            pass
        try:
            from lib import gone
        except Exception:
            pass
        else:
            from lib import also_gone
        with contextlib.suppress(ImportError):
            from lib import gone
            def called_later():
                from lib import gone  # broken-import
    """,
    "flags that an attempt sets": """
        try:
            from lib import gone
            HAS_OLD = True
        except ImportError:
            HAS_OLD = False
        if HAS_OLD:
            from lib import also_gone
        else:
            from lib import also_gone  # broken-import
        try:
            import lib
        except ImportError:
            lib = None
        def use():
            if lib is None:
                return
            lib.gone  # broken-import
    """,
    "version gates": """
        import importlib.metadata, sys, typing
        import lib
        from packaging.version import Version
        IS_NEW = Version(importlib.metadata.version("lib")) >= Version("2.0.dev0")
        if IS_NEW:
            from lib import gone  # broken-import
        else:
            from lib import gone
        if tuple(map(int, lib.__version__.split(".")[:2])) < (2, 0):
            from lib import gone
        if sys.version_info < (3, 9) or sys.platform == "win32":
            from lib import gone
        if typing.TYPE_CHECKING:
            from lib import gone
        if hasattr(lib, "gone"):
            lib.gone
        value = lib.gone if hasattr(lib, "gone") else None
        def at_least(version):
            return Version(lib.__version__) >= Version(version)
        def early_exit():
            if at_least("2"):
                return
            from lib import gone
        def only_for_old():
            from lib import gone
        if not at_least("2"):
            only_for_old()
    """,
    "a vendored version parser": """
        import lib
        from lib._packaging.version import Version as parsed
        if parsed(lib.__version__) < parsed("2"):
            from lib import gone
        else:
            from lib import gone  # broken-import
    """,
    "conditions that protect nothing": """
        def main(arguments):
            mode = arguments.use_v1 if arguments else None
            if arguments.serve and mode:
                from lib import gone  # broken-import
        if __name__ == "__main__":
            try:
                main(parse())
            except Exception:
                report()
    """,
    "annotations": """
        from __future__ import annotations
        import lib
        def f(a: lib.Gone = lib.gone): ...  # broken-import
        def g(a: lib.Gone) -> lib.Gone: ...
    """,
    "names that the file adds itself": """
        import sys, lib
        lib.patched = 1
        sys.modules["lib.stub"] = object()
        import lib.stub
        lib.patched
        lib.other  # broken-import
    """,
    "keywords": """
        import functools, lib
        from lib import kept as alias
        alias(1, b=1, c=2)
        alias(1, a=1)  # broken-call
        again = lib.kept
        again(1, d=1)  # broken-call
        functools.partial(alias, d=1)  # broken-call
        alias(1, **{"d": 1})  # broken-call
        options = dict(
            d=1,  # broken-call
        )
        alias(1, **options)
        lib.open_ended(d=1), lib.migrated(old=1), lib.wrapped(d=1), lib.Foreign(d=1)
        lib.traced(d=1)  # broken-call
        lib.read(d=1)  # broken-call
        lib.shortcut(cached=1, d=1), lib.on_demand(cached=1, d=1)
        lib.direct(d=1)  # broken-call
        try:
            alias(1, d=1)
        except TypeError:
            pass
        def shadowed(alias):
            alias(d=1)
    """,
    "constructors": """
        import lib
        lib.Child(module=1), lib.Forwarding(own=1, module=1), lib.MoreArguments(model=1, port=1)
        lib.Loader(module=1)
        lib.Child(skip=1)  # broken-call
        lib.Forwarding(skip=1)  # broken-call
        lib.Arguments(port=1)  # broken-call
        lib.Params(n=1), lib.Strict(length=1), lib.Message(reasoning="", anything=1)
        lib.Params(best_of=1)  # broken-call
        lib.Strict(width=1)  # broken-call
        engine = lib.Engine(model=1, legacy=1)
        lib.Engine(swap=1)  # broken-call
        engine.generate(tokens=1)  # broken-call
        lib.make().generate(tokens=1)  # broken-call
        lib.Model().visual(grid=1)
        lib.Model().engine.generate(tokens=1)  # broken-call
        class Mine(lib.Loader):
            def __init__(self, extra):
                super().__init__(module=1, skip=1)  # broken-call
        class Plain(lib.Loader): ...
        Mine(extra=1)
        Plain(skip=1)  # broken-call
    """,
    "records": """
        import lib
        lib.MoreSettings(mode=1), lib.Described(module=1)
        lib.Settings(legacy=1)  # broken-call
        lib.Settings(shared=1)  # broken-call
        lib.Settings(derived=1)  # broken-call
        lib.MoreSettings(no_field=1)  # broken-call
        lib.Described(size=1)  # broken-call
        lib.Shared(**dict(width=1))  # broken-call
        try:
            lib.Shared(width=1)
            lib.Settings(width=1)  # broken-call
        except ValueError:
            pass
    """,
    "lazy and generic classes": """
        from lib.lazy import First, Second
        First(size=1), Second[int](size=1)
        First(skip=1)  # broken-call
        Second[int](skip=1)  # broken-call
    """,
    "through self": """
        import lib
        OPTIONS = {"swap": 1}  # broken-call
        class Server:
            engine = None
            def start(self):
                self.engine = lib.Engine(**OPTIONS)
            def stop(self):
                self.engine = None
            def serve(self):
                self.engine.generate(prompts=1)
                self.engine.generate(tokens=1)  # broken-call
        class Mine(lib.Engine):
            def run(self):
                self.generate(tokens=1)  # broken-call
        class Answer(lib.Message):
            def text(self):
                return self.reasoning_text  # broken-subclass
    """,
    "guards in classes and tests": """
        import lib, pytest
        OPTIONAL = (ImportError, AttributeError)
        try:
            from lib import gone
        except OPTIONAL:
            pass
        class Adapter:
            def __init__(self):
                self.old = lib.__version__ < "2"
            def _before(self):
                from lib import gone
            def _always(self):
                from lib import gone  # broken-import
            def run(self):
                if lib.__version__ < "2":
                    self._before()
                if self.old:
                    from lib import gone
                self._always()
        @pytest.mark.skipif(lib.__version__ >= "2", reason="")
        def test_old():
            from lib import gone
        @pytest.mark.skipif(lib.__version__ < "2", reason="")
        def test_new():
            from lib import gone  # broken-import
    """,
    "tests that skip themselves": """
        import lib, pytest
        pytestmark = [pytest.mark.slow, pytest.mark.skipif(lib.__version__ >= "2", reason="")]
        def test_marked():
            lib.gone
        def helper():
            lib.gone  # broken-import
        def by_version(self):
            if lib.__version__ >= "2":
                pytest.skip("for the old one")
            lib.gone
        def by_module():
            tools = pytest.importorskip("lib.tools")
            lib.gone  # broken-import
            pytest.importorskip("lib.options")
            lib.gone
        def expected(self):
            with self.assertRaises(AttributeError):
                lib.gone
    """,
    "other ways to ask what is there": """
        import dataclasses, importlib, inspect, lib
        try:
            importlib.import_module("lib.gone")
            old = True
        except ImportError:
            old = False
        try:
            lib.gone
            present = True
        except (AttributeError, KeyError):
            present = False
        old and lib.gone, present and lib.gone
        "gone" in vars(lib) and lib.gone, "gone" in lib.__dict__ and lib.gone
        if "d" in inspect.getfullargspec(lib.kept).args:
            lib.kept(1, d=1)
        if "port" in {field.name for field in dataclasses.fields(lib.Arguments)}:
            lib.Arguments(port=1)
        if "best_of" in lib.Params.__struct_fields__:
            lib.Params(best_of=1)
        def save(fields):
            if fields:
                lib.gone  # broken-import
    """,
    "patched signatures": """
        import lib
        from unittest import mock
        lib.forgiving(d=1), lib.Patched(d=1), lib.Tight(d=1), lib.Set(d=1)
        lib.Engine.generate = lambda self, **options: None
        lib.make().generate(tokens=1)
        with mock.patch("lib.stand_in", create=True):
            lib.stand_in
    """,
    "a module that only raises": """
        from lib.retired import anything  # broken-import
        try:
            import lib.retired
        except ImportError:
            from lib import gone  # broken-import
    """,
    "imports by string": """
        import importlib
        from importlib import import_module
        HOME = "lib.options"
        importlib.import_module("lib.tools"), import_module("other.gone"), import_module(input())
        import_module(".gone", __package__), loader.import_module("lib.gone")
        importlib.import_module("lib.gone")  # broken-import
        import_module(f"{HOME}.inner")  # broken-import
        __import__("lib.gone")  # broken-import
        for candidate in ("lib.gone", "lib.tools"):
            import_module(candidate)
        try:
            import_module(HOME)
        except ModuleNotFoundError:
            import_module("lib.tools")
        if importlib.util.find_spec(HOME):
            import_module(HOME)
    """,
    "methods, constants and enum members": """
        import lib
        from lib import Engine
        engine = Engine()
        engine.generate(1), engine.never_there(), lib.Mode.FAST, untyped().beam_search()
        engine.beam_search()  # removed-field
        Engine.LIMIT  # removed-field
        lib.Mode.SLOW  # removed-field
        lib.Generated.get, lib.Decorated.get, lib.Made.get
        lib.Late.get, lib.Proxy().get, lib.Foreign.get
        Engine.replaced = print  # stale-patch
        engine.replaced()
        if hasattr(engine, "beam_search"):
            engine.beam_search()
        class Mine(Engine):
            def beam_search(self): ...  # broken-subclass
        Mine().beam_search()
    """,
    "fields": """
        import argparse
        from lib import Message, Reply
        Message(reasoning="", tool_name="", never_there="")
        Message(reasoning="", reasoning_text="")  # removed-field
        def read(message: "Message | None", reply: Reply, untyped):
            message.reasoning, message.tool_name
            message.reasoning_text  # removed-field
            for choice in reply.choices:
                choice.message.reasoning_text  # removed-field
            untyped.reasoning_text  # removed-field
            reply.reasoning_text
            if hasattr(message, "reasoning_text"):
                message.reasoning_text
    """,
}


@pytest.fixture
def scan(index, project):
    stayed = {"lib/tools.py": "helper = 1", "lib/tags.py": "def url(): ..."}
    index.add("lib", "1.0", files={"lib/__init__.py": EARLIER, "lib_legacy.py": "", **stayed})
    moved = {**stayed, "lib/serve/cli.py": "def parse(): ..."}
    moved["lib/serve/__init__.py"] = "from ._errors import Busy"
    moved["lib/serve/_errors.py"] = "class Busy: ..."
    moved["lib/testing.py"] = "def start():\n    from lib import tools\n    tools.outbox = []"
    moved["lib/_packaging/version.py"] = "class Version:\n    def __init__(self, text): ..."
    moved["lib/retired.py"] = "raise ImportError('use lib.tools')"
    index.add("lib", "2.0", files={"lib/__init__.py": LIBRARY, **LAZY, **moved})
    return lambda text: scan_text(project, text, {"lib": "2.0"}, {"lib": "1.0"})


@pytest.mark.parametrize("sample", SAMPLES)
def test_sample(scan, sample):
    lines = enumerate(dedent(SAMPLES[sample]).lstrip("\n").splitlines(), 1)
    expected = [(at, code) for at, line in lines for code in re.findall(r"# ([a-z-]+)$", line)]
    assert [(found.line, found.code) for found in scan(SAMPLES[sample]).findings] == expected


@pytest.mark.parametrize(
    ("text", "hint"),
    [
        ("from lib import helper", "`helper` is now in `lib.tools`"),
        ("from lib.options import parse", "`parse` is now in `lib.serve.cli`"),
        ("import lib.options as o\no.parse()", "`parse` is now in `lib.serve.cli`"),
        ("from lib import Busy", "`Busy` is now in `lib.serve`"),
        ("from lib import url", "`lib.tags` still has its own `url`, which may differ"),
        ("import lib.cli", "it may have moved to `lib.serve.cli`"),
        ("from lib import Loder", "did you mean `Loader`?"),
        ("import lib_legacy", None),
    ],
)
def test_says_where_it_went(scan, text, hint):
    [finding] = scan(text).findings
    assert (finding.code, finding.package, finding.hint) == ("broken-import", "lib", hint)


@pytest.mark.parametrize(
    ("text", "subject"),
    [
        ("from compat import IS_OLD\nif IS_OLD:\n    from lib import gone", "lib.gone (app.py:3)"),
        ("import lib\nlib.wrapped(d=1)", "wrapped(d=) (app.py:2)"),
        ("import lib\nlib.shortcut(d=1)", "shortcut(d=) (app.py:2)"),
        ("from lib import tools\ntools.outbox", "lib.tools.outbox (app.py:2)"),
        ("import lib\nlib.preset(d=1)", "preset() (app.py:2)"),
        ("import lib, os\nif os.name == mine():\n    lib.gone", "lib.gone (app.py:3)"),
        ("import lib\ndef f(:", "app.py"),
    ],
)
def test_what_it_cannot_tell_is_unchecked(scan, text, subject):
    report = scan(text)
    [unchecked] = report.unchecked
    assert not report.findings
    assert subject in unchecked.what


def test_a_field_of_the_users_own_class_is_not_taken_for_a_lost_one(scan, project):
    use = "from lib import Message\ndef read(options):\n    return options.reasoning_text\n"
    own = "class Options:\n    reasoning_text: str\n"
    project.write({"own.py": own, "ours.py": f"from own import Options\n{use}", "theirs.py": use})
    report = project.json("scan", "--with", "lib==2.0", "--from", "lib==1.0")
    assert [(f["path"], f["code"]) for f in report.findings] == [("theirs.py", "removed-field")]


@pytest.mark.parametrize(
    ("encoding", "newline"), [("utf-8-sig", "\r\n"), ("utf-8", "\r"), ("latin-1", "\n")]
)
def test_files_as_people_save_them(scan, encoding, newline):
    text = newline.join([f"# coding: {encoding}", "import lib  # café", "lib.gone"])
    assert [finding.line for finding in scan(text.encode(encoding)).findings] == [3]


@pytest.mark.parametrize("encoding", ["utf-16", "latin-1"])
def test_a_file_that_python_would_not_decode_is_listed(scan, encoding):
    [unchecked] = scan("import lib  # café".encode(encoding)).unchecked
    assert (unchecked.what, "save it as UTF-8" in unchecked.why) == ("app.py", True)
