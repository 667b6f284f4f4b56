"""Code that worked with one release, against a later one.

A comment names what its line should give. Other lines should give nothing.
"""

import json
import re
from textwrap import dedent

import pytest
from support.scanning import client

from engine_pins.progress import no_progress
from engine_pins.scan.code.user_code import UserCode
from engine_pins.scan.view.installation import Installation
from engine_pins.workspace.files import Files
from engine_pins.workspace.walk import walk

OLD = """
    import abc, dataclasses, pydantic
    from elsewhere import opaque, Module
    def repack(layer, fast): ...
    def listen(addr): ...
    def load(model, path, strict=False): ...
    def renamed(first, second): ...
    @opaque
    def traced(a, b=1): ...
    def pair(): return 1, 2
    def declared() -> tuple[int, int]: return pair()
    async def tokenizer(): ...
    def reset(): ...
    def output() -> tuple[int, int]: ...
    def helper(): ...
    class OldRender:
        def render(self, text): ...
        def warm_up(self): ...
    class Experts:
        def __init__(self, n): ...
    class Server:
        def __init__(self, models, client=None): ...
    class Relay(Server):
        def __init__(self, *args, **kwargs):
            super().__init__(*args, **kwargs)
    @dataclasses.dataclass
    class Config:
        size: int
        swap: int = 0
    class Request(pydantic.BaseModel):
        text: str
    class Chat:
        def __init__(self):
            self.drawer = 1
            self.server = Server(1)
        def answer(self, r):
            self._finish(r)
            return self._prepare(r), self.apply(r), self.shrunk(r, 1), self.idle(r)
        def _prepare(self, r): ...
        def _finish(self, r, tools=None): ...
        def apply(self, x): ...
        def shrunk(self, x, y): ...
        def idle(self, x): ...
        def quiet(self, x): ...
    class Layer(Module):
        def __init__(self):
            self.scale = 1
    class Backend(abc.ABC):
        @abc.abstractmethod
        def start(self): ...
    head = repack(
        1,
    )
"""
NEW = """
    import abc, dataclasses, pydantic
    from elsewhere import opaque, Module
    from .tools import helper
    __version__ = "2.0"
    def repack(layer): ...
    def listen(addr, *, shared): ...
    def load(model, device, path=None, strict=False): ...
    def renamed(one, two): ...
    @opaque
    def traced(a): ...
    def pair(): return 1, 2, 3
    def declared() -> tuple[int, int, int]: return pair()
    def tokenizer() -> str: ...
    async def reset(): ...
    def output() -> "Config": ...
    class Renderer:
        def render(self, text, mode): ...
        def warm_up(self): ...
    def Experts(n) -> Server: ...
    class Server:
        def __init__(self, models, *, render): ...
    class Relay(Server):
        def __init__(self, *args, **kwargs):
            super().__init__(*args, **kwargs)
    @dataclasses.dataclass
    class Config:
        size: int
    class Request(pydantic.BaseModel):
        text: str
        kind: str = pydantic.Field(description="")
        note: str = pydantic.Field(default="")
    class Chat:
        def __init__(self):
            self.server = Server(1, render=1)
        def answer(self, r):
            self._finish(r)
            return self.prepare(r), self.apply(r, gain=2), self.shrunk(r)
        def prepare(self, r): ...
        def _finish(self, r, parser=None): ...
        def apply(self, x, gain=None): ...
        def shrunk(self, x): ...
        def idle(self, x): ...
        def quiet(self, x, never_passed=None): ...
    class Layer(Module): ...
    class Backend(abc.ABC):
        @abc.abstractmethod
        def start(self): ...
        @abc.abstractmethod
        def stop(self): ...
    head = repack(
        1,
        2,
    )
"""
TOKENS = "class Tokens:\n    def __init__(self):\n        self.%s = 1\n"
WORKER = """
    class Sender:
        def receive(self, info%s): ...
    class Worker:
        def __init__(self):
            self.weight_sender: Sender | None = None
"""

SAMPLES = {
    "binding": """
        import asyncio, functools, lib
        asyncio.to_thread(lib.listen, 1)  # error broken-call
        lib.repack(1), lib.listen(1, shared=1), lib.renamed(1, 2), lib.repack(*many)
        lib.repack(1, True)  # error broken-call
        lib.repack(1, layer=1)  # error broken-call
        lib.listen(1)  # error broken-call
        lib.listen(1, **options), functools.partial(lib.listen, 1)
        lib.load(model, path)  # warning broken-call
        lib.load(model, device), lib.load(model, device=1)
        lib.traced(1, 2)  # error broken-call
        lib.traced(1, b=2)  # error broken-call
        lib.traced(1, from_the_decorator=1)
        lib.Relay(1)  # error broken-call
        lib.Config(1, 2)  # error broken-call
        lib.Request(text="")  # error broken-call
        lib.Request(text="", kind="")
        chat = lib.Chat()
        shrunk = chat.shrunk
        shrunk(1), lib.Chat.shrunk(chat, 1)
        shrunk(1, 2)  # error broken-call
        lib.Chat.shrunk(chat, 1, 2)  # error broken-call
        lib.Chat.never_there  # warning removed-field
        def checked_first():
            if not is_supported_version():
                raise RuntimeError
            lib.repack(1, True)  # error broken-call
        def narrowed(thing):
            thing.shrunk(1, 2)
            if isinstance(thing, lib.Chat):
                thing.shrunk(1, 2)  # error broken-call
    """,
    "dictionaries": """
        import dataclasses, lib
        def in_steps(verbose):
            options = dict(models=[], render=1)
            options.update({"client": 1})  # error broken-call
            if verbose:
                options["client"] = 1  # error broken-call
            if lib.__version__ < "2":
                options["client"] = 1
            return lib.Server(**options)
        def taken_out():
            options = {"models": [], "render": 1, "client": 1}
            options.pop("client")
            lib.Server(**options)
        def filtered():
            options = {"client": 1}
            drop_unknown(options)
            lib.Server(**options)
        def two_ways(simple):
            if simple:
                options = {"size": 1}
                lib.Config(**options)
            else:
                options = {"models": 1}
                lib.Server(**options)  # error broken-call
        def made():
            return {"size": 1, "swap": 1}  # error broken-call
        lib.Config(**made())
        def copied(config: lib.Config):
            dataclasses.replace(config, size=1), dataclasses.replace(config)
            dataclasses.replace(config, swap=1)  # error broken-call
    """,
    "a dictionary with other keys": """
        import lib
        def build(settings):
            lib.Server(**{"models": 1, **settings})  # warning broken-call
        class Mine(lib.Server):
            def __init__(self, **options):
                super().__init__(models=1, **options)
    """,
    "results": """
        import lib
        a, b = lib.pair()  # error broken-call
        a, b = lib.declared()  # error broken-call
        a, b = lib.output()  # error broken-call
        a, b, c = lib.pair()
        a, *rest = lib.pair()
        async def run():
            await lib.tokenizer()  # error broken-call
            lib.reset()  # warning broken-call
            await lib.reset(), lib.tokenizer()
    """,
    "subclasses": """
        import lib
        class Mine(lib.Chat):
            def _prepare(self, r):  # warning broken-subclass
                return super()._prepare(r)  # error broken-subclass
            def apply(self, x): ...  # error broken-subclass
            def shrunk(self, x, y): ...  # error broken-subclass
            def idle(self, x): ...  # warning broken-subclass
            def quiet(self, x): ...
            def own(self):
                return self.drawer  # error broken-subclass
        class Ready(lib.Chat):
            def apply(self, x, **more):
                self.drawer = 1
                return self.drawer
        class Scaled(lib.Layer):
            def forward(self):
                return self.training, self.scale  # warning broken-subclass
        class Half(lib.Backend):  # error broken-subclass
            def start(self): ...
        class Base(lib.Backend): ...
        class Whole(Base):
            def start(self): ...
            def stop(self): ...
        class Wide(lib.Experts): ...  # error broken-subclass
        isinstance(lib.Experts(1), (int, lib.Experts))  # error broken-subclass
        class Checked(lib.Request):
            def model_post_init(self, context):
                super().model_post_init(context)
    """,
    "mixins": """
        import lib
        from lib import Chat
        def replacement(self):
            return self.server, self.drawer  # warning broken-subclass
        class Prefix:
            def _finish(self, r, tools=None):
                super()._finish(r, tools=tools)  # error broken-call
            def apply(self, x): ...  # error broken-subclass
        class Unused:
            def apply(self, x): ...
        class One(Prefix, lib.Chat): ...
        class Other(Prefix, lib.Chat): ...
        class Extension:
            def update(self):
                self.weight_sender.receive(1, load=1)  # warning broken-call
    """,
    "behind a moved import": """
        from lib.old import Tokens  # error broken-import
        class Mine(Tokens):
            def go(self):
                return self.old_drawer  # error broken-subclass
        Tokens(1)  # error broken-call
        from lib import OldRender  # error broken-import
        OldRender().render("")  # warning broken-call
    """,
    "imports that fail in silence": """
        from typing import TYPE_CHECKING
        if TYPE_CHECKING:
            from lib.old import Tokens  # note broken-import
        try:
            from lib.old import launch  # note broken-import
        except ImportError:
            launch = None
        try:
            from lib.old import stop
        except ImportError:
            from lib.new import stop
        import lib.stubbing.gone  # error broken-import
        from other import is_lib_available
        if is_lib_available():
            from lib import gone  # error broken-import
    """,
    "patches": """
        import logging, sys, lib
        from unittest import mock
        def mine(self, x):  # error stale-patch
            return self.drawer  # error broken-subclass
        lib.Chat.apply = mine
        lib.Chat._prepare = print  # warning stale-patch
        lib.Chat.added, lib.added = print, print
        lib.helper = print  # warning stale-patch
        setattr(lib.Chat, "_prepare", print)  # warning stale-patch
        TARGET = "lib.Chat._prepare"  # error stale-patch
        mock.patch(TARGET), mock.patch("lib.Chat.answer"), mock.patch("other.gone")
        mock.patch("lib.never", create=True)
        mock.patch("lib.missing")  # error stale-patch
        mock.patch.object(lib.Chat, "_prepare")  # error stale-patch
        mock.patch.multiple(lib.Chat, idle=1, _prepare=1)  # error stale-patch
        getattr(lib, "absent")  # error stale-patch
        getattr(lib, "absent", None)
        sys.modules["lib.old"]  # error stale-patch
        sys.modules["lib.logs"] = mine  # warning stale-patch
        mock.patch("lib.new.open")
        logging.getLogger("lib.legacy")  # warning stale-patch
        logging.getLogger("lib.new"), logging.getLogger("lib.my_plugin")
        def test(monkeypatch):
            monkeypatch.setattr("lib.old.Tokens.__init__", print)  # error stale-patch
            monkeypatch.setattr(lib.Chat, "unheard_of", print, raising=False)
    """,
    "text replacements": """
        import importlib.util, pathlib
        ROOT = pathlib.Path(importlib.util.find_spec("lib").origin).parent
        def edit():
            path = ROOT / "__init__.py"
            text = path.read_text()
            text = text.replace("def quiet(self, x", "def quiet(self, y")
            anchor = "head = repack(\\n" "    1,\\n" ")"  # warning stale-patch
            path.write_text(text.replace(anchor, "head = None"))
        def other():
            return (ROOT / "old.py").read_text()  # warning stale-patch
    """,
    "what is not the package": """
        import importlib.util, sys, types, lib
        importlib.util.find_spec("lib").submodule_search_locations
        lib.late.Policy
        def stub(monkeypatch, name):
            monkeypatch.setitem(sys.modules, name, types.ModuleType(name))
        def test(monkeypatch):
            stub(monkeypatch, "lib.tools")
            from lib.tools import current
            sys.modules["lib.tools"].current, lib.tools.helper(1, 2)
    """,
}
STAND_INS = """
    import sys
    def install(names):
        sys.meta_path.insert(0, Finder(lambda name: name.startswith("triton.")))
        for name in names:
            sys.modules[name] = None
"""
LATE = """
    def __getattr__(name):
        if name not in ("Policy",):
            raise AttributeError(name)
        class Policy: ...
        globals()["Policy"] = Policy
        return globals()[name]
"""


@pytest.fixture
def scan(index, project):
    functions = "def launch(): ...\ndef stop(): ...\n"
    old = {"lib/__init__.py": OLD, "lib/tools.py": "", "lib/logs.py": "", "lib/legacy.py": ""}
    old |= {"lib/old.py": TOKENS % "old_drawer" + functions, "lib/worker.py": WORKER % ", load"}
    new = {"lib/__init__.py": NEW, "lib/tools.py": "def helper(): ...", "lib/late.py": LATE}
    new |= {"lib/new.py": TOKENS % "new_drawer" + functions, "lib/worker.py": WORKER % ""}
    new["lib/stubbing/__init__.py"] = "from .stand_ins import install\ninstall(NAMES)"
    new["lib/stubbing/stand_ins.py"] = STAND_INS
    for version, files in {"1.0": old, "1.1": old, "1.2": new, "2.0": new}.items():
        index.add("lib", version, files=files)

    def run(files, earlier=(("lib", "1.0"),)):
        project.write(files)
        installation = Installation(client(), {"lib": "2.0"}, ["lib"])
        code = UserCode(walk(project.root), Files(project.root))
        return code.scan(installation, dict(earlier), no_progress)

    return run


def places(report):
    return [(found.path.name, found.line, found.code) for found in report.findings]


@pytest.mark.parametrize("sample", SAMPLES)
def test_sample(scan, sample):
    lines = enumerate(dedent(SAMPLES[sample]).lstrip("\n").splitlines(), 1)
    expected = [(at, *mark) for at, line in lines for mark in re.findall(r"# (\w+) (\S+)$", line)]
    findings = scan({"app.py": SAMPLES[sample]}).findings
    assert [(found.line, found.severity, found.code) for found in findings] == expected


def test_a_finding_shows_both_signatures_and_the_release_that_changed_it(scan):
    [finding] = scan({"app.py": "import lib\né = lib.repack(1, True)"}).findings
    assert finding.message == (
        "`repack` takes 1 positional argument in lib 2.0, and this call gives 2 (changed in 1.2)"
    )
    assert finding.hint == "1.0: repack(layer, fast)\n2.0: repack(layer)"
    assert (finding.subject, finding.column, finding.end_column) == ("repack(*)", 5, 24)


def test_uses_through_the_users_own_modules(scan):
    files = {
        "src/mine/__init__.py": "",
        "src/mine/compat.py": "from lib import repack as pack, Chat\nOLD = False",
        "src/mine/mixin.py": "class Prefix:\n    def apply(self, x): ...",
        "src/mine/chat.py": "from . import compat, mixin\nclass A(mixin.Prefix, compat.Chat): ...",
        "tests/use.py": "from mine.compat import pack, OLD\npack(1, 2)\nOLD and pack(1, 2)",
    }
    found = [("mixin.py", 2, "broken-subclass"), ("use.py", 2, "broken-call")]
    assert places(scan(files)) == found
    # What was cached for a file doesn't outlive a change to one that it imports.
    mended = "from lib import renamed as pack, Chat\nOLD = False"
    assert places(scan({"src/mine/compat.py": mended})) == found[:1]


def test_a_flag_from_another_file_guards_only_if_it_tests_the_installation(scan):
    flags = "import os\nFAST = os.getenv('FAST')\nIS_OLD = installed_version() < 2"
    use = "import lib\nfrom flags import *\nfrom flags import FAST, IS_OLD\n"
    report = scan({"flags.py": flags, "app.py": use + "FAST and lib.gone\nIS_OLD and lib.lost"})
    assert places(report) == [("app.py", 4, "broken-import")]


def test_a_name_that_another_file_supplies_is_not_missing(scan):
    report = scan({"shim.py": "import lib\nlib.extra = 1", "app.py": "from lib import extra"})
    assert not report.findings
    assert "lib.extra (app.py:1)" in report.unchecked[0].what


def test_a_file_that_is_named_for_another_release_is_left_out(scan):
    files = dict.fromkeys(("v2_1_3/patch.py", "llama_3_1_8b.py"), "from lib import gone")
    report = scan(files)
    assert places(report) == [("llama_3_1_8b.py", 1, "broken-import")]
    assert [item.what for item in report.unchecked] == ["v2_1_3/patch.py"]


def test_a_file_that_is_named_for_the_old_release_only_warns(scan):
    hunks = PATCHES["changed.diff"] + PATCHES["lost.patch"]
    report = scan({"v1_0_0/app.py": "from lib.old import stop", "v1.0.0/lib.patch": hunks.encode()})
    assert sorted((found.path.name, found.severity, found.fix) for found in report.findings) == [
        ("app.py", "warning", None),
        ("lib.patch", "warning", None),
    ]


def test_a_notebook_is_reported_at_the_line_of_its_file(scan):
    cells = [
        {"cell_type": "markdown", "source": ["lib.repack(1, 2)"]},
        {"cell_type": "code", "source": ["%pip install \\\n", "  lib\n", "import lib"]},
        {"cell_type": "code", "source": ["%%bash\n", "lib serve"]},
        {"cell_type": "code", "source": "lib.repack(("},
        {"cell_type": "code", "source": ["!ls\n", "lib.repack(1, 2)"]},
    ]
    text = json.dumps({"cells": cells}, indent=1)
    report = scan({"demo.ipynb": text, "bad.ipynb": '{"import lib'})
    line = len(text.rpartition("lib.repack(1, 2)")[0].split("\n"))
    assert places(report) == [("demo.ipynb", line, "broken-call")]
    assert [item.what.partition(":")[0] for item in report.unchecked] == ["bad.ipynb", "demo.ipynb"]


def patch(path, *body):
    old, new = (sum(line[0] in marks for line in body) for marks in (" -", " +"))
    return "\n".join([f"--- a/{path}", f"+++ b/{path}", f"@@ -1,{old} +1,{new} @@", *body, ""])


PATCHES = {
    "applies.patch": patch("lib/__init__.py", "-import abc, dataclasses, pydantic", "+import abc"),
    "changed.diff": patch("python/lib/__init__.py", "-def repack(layer, fast): ...", "+pass"),
    "context.patch": patch("lib/__init__.py", " head = repack(", "-    1,", "+    3,", " )"),
    "lost.patch": patch("lib/old.py", "-def stop(): ...").replace("\n", "\r\n"),
    "ours.patch": patch("docs/lib/example.py", "-a", "+b"),
    "archived.patch": patch("lib/__init__.py", "-def ancient(): ..."),
}


def test_patch_files(scan):
    report = scan({name: text.encode() for name, text in PATCHES.items()})
    assert [(found.path.name, found.line, found.severity) for found in report.findings] == [
        ("changed.diff", 3, "error"),
        ("context.patch", 3, "warning"),
        ("lost.patch", 3, "error"),
    ]
    assert [item.what for item in report.unchecked] == ["archived.patch"]
    assert {found.severity for found in scan({}, earlier=()).findings} == {"warning"}
