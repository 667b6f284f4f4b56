"""Launches in a Dockerfile: each stage's `ENTRYPOINT` with its `CMD`, and its `ENV`."""

import json
import re
from dataclasses import dataclass, field, replace

import tree_sitter_containerfile
from tree_sitter import Language, Parser

from engine_pins.findings import InputError
from engine_pins.formats.pasted import with_plain_spaces
from engine_pins.formats.shell_text import Traced
from engine_pins.formats.shell_words import Expander, Variables, source_of, split_words
from engine_pins.scan.launch.finders.scripts import Scripts
from engine_pins.scan.launch.finders.search import MAX_CHARACTERS


@dataclass(slots=True)
class _Stage:
    """What one `FROM` and the instructions after it leave in an image."""

    image: Traced | None = None
    """None once its entry point is replaced."""
    build: str | None = None
    """The image whose engine it holds. None once the engine is installed anew."""
    exports: tuple[Traced, ...] = ()
    entry_point: list[Traced] = field(default_factory=list)
    command: list[Traced] = field(default_factory=list)
    variables: Variables = field(default_factory=dict)


def read_dockerfile(source: Traced, scripts: Scripts) -> None:
    # Docker drops comments and blank lines first, even in the middle of an instruction.
    source = source.sub(r"(?m)^[ \t]*(?:#.*)?\n", "").sub(r"\\[ \t]+\n", "\\\n")
    parser = Parser(Language(tree_sitter_containerfile.language()))
    stage = before_first = _Stage()
    stages: dict[str, _Stage] = {}
    expanded = 0
    for node in parser.parse(source.for_parser()).root_node.named_children:
        body = source_of(node, source).sub(r"\A\w+\s*", "")
        match node.type.removesuffix("_instruction"):
            case "from":
                words = split_words(body, before_first.variables) or ()
                names = [word for word in words if not word.text.startswith("--")]
                if names:
                    parent = stages.get(names[0].text, _Stage(names[0], names[0].shown))
                    stage = replace(parent, variables=dict(parent.variables))
                    stages[names[2].text if names[2:] else str(len(stages))] = stage
            case "arg" | "env" as instruction:
                for name, value in _assignments(body, stage.variables):
                    if (expanded := expanded + len(value)) > MAX_CHARACTERS:
                        why = f"its variables expand to over {MAX_CHARACTERS:,} characters"
                        raise InputError.at(name.origin.path, name.origin.line, why)
                    stage.variables[name.text] = ((value,),)
                    if instruction == "env":
                        stage.exports += (name,)
            case "entrypoint":
                # Even an empty one replaces the image's.
                stage.image, stage.entry_point = None, _words(body)
            case "cmd":
                stage.command = _words(body)
            case "run" if _installs(scripts.search.engine.name, body.text):
                stage.build = None
            case "run" | "copy" if scripts.search.looks_like_launch(body.text):
                # A script written at build time, with `echo` or a here-document.
                script = body.sub(r"\A(?:--\S+\s+)*(?:<<.*\n)?", "")
                with scripts.search.inside(stage.build):
                    scripts.run(script, stage.variables)
    for stage in stages.values():
        _run_stage(stage, scripts)


def _run_stage(stage: _Stage, scripts: Scripts) -> None:
    search, image = scripts.search, stage.image
    if image and not stage.build:
        # Its tag no longer tells the release.
        image = image.sub(r":[^/]*\Z", "")
    known = len(search.launches)
    with search.inside(stage.build):
        for name in stage.exports:
            search.add_variable(name)
        scripts.run_container(image, stage.entry_point, stage.command, stage.variables)
    if not stage.command:
        # Whoever runs the image gives the rest.
        for launch in list(search.launches)[known:]:
            search.forget(launch)
            search.add_launch(replace(launch, is_whole=False))


def _installs(engine: str, script: str) -> bool:
    named = rf"""\bpip3?\s+install\b[^&;|]*[\s"'/]{engine}(?:\[|-\d|[=<>~@\s"']|\Z)"""
    return bool(re.search(named, script))


def _assignments(body: Traced, variables: Variables) -> list[tuple[Traced, Traced]]:
    if old_form := re.match(r"(\w+)[ \t]+", body.text):
        value = Expander(body, variables).interpolate(body[old_form.end() :])
        return [(body.group(old_form, 1), value)]
    words = split_words(body, variables) or ()
    ends = [(word, word.text.find("=")) for word in words]
    return [(word[:end], word[end + 1 :]) for word, end in ends if end > 0]


def _words(body: Traced) -> list[Traced]:
    """The exec form is a JSON list. Anything else goes to a shell."""
    joined = body.sub(r"\\\n", "")
    try:
        is_list = isinstance(json.loads(with_plain_spaces(joined.text)), list)
    except (ValueError, RecursionError):
        is_list = False
    if is_list:
        # An odd space between its strings makes Docker give the list to a shell: keep it in sight.
        words = []
        for part in joined.find_all(r'"(?:[^"\\]|\\.)*"|[^\x00-\x7f]'):
            words.append(part.decoded_as(json.loads(part.text)) if len(part) > 1 else part)
        return words
    return [Traced.at("sh", body.origin), Traced.at("-c", body.origin), body] if body else []
