"""Give one file to the finder for its kind."""

import re
from functools import partial

from engine_pins.engines.engine import Certainty
from engine_pins.findings import InputError
from engine_pins.formats.shell_text import Traced
from engine_pins.formats.shell_words import parse
from engine_pins.scan.launch.finders.dockerfiles import read_dockerfile
from engine_pins.scan.launch.finders.helm import Defines, flags_in_actions
from engine_pins.scan.launch.finders.kinds import Kind
from engine_pins.scan.launch.finders.kustomize import KUSTOMIZATION_NAMES
from engine_pins.scan.launch.finders.manifests import Manifest, read_nested_yaml
from engine_pins.scan.launch.finders.markdown import fenced_shell
from engine_pins.scan.launch.finders.python_code import PythonCode
from engine_pins.scan.launch.finders.recipes import makefile_as_shell, unit_as_shell
from engine_pins.scan.launch.finders.scripts import Scripts
from engine_pins.scan.launch.finders.search import Search
from engine_pins.scan.launch.finders.signs import has_options
from engine_pins.scan.launch.finders.yaml_text import without_templates
from engine_pins.scan.launch.finders.yaml_words import split_flags

_MOUNT = re.compile(r"(?<![-\w./])([-\w./]+\.\w+):(/[-\w./]+)")


class Readers:
    """The finders, and the named templates that they share."""

    def __init__(self, search: Search) -> None:
        self._search = search
        self.scripts: Scripts = Scripts(search, lambda text: read_nested_yaml(text, self.scripts))
        self.defines = Defines(partial(has_options, search))

    def read(self, source: Traced, kind: Kind) -> None:
        """Raises InputError if it can't be parsed."""
        search, scripts = self._search, self.scripts
        search.embedded = {}
        search.mounts = {inside: outside for outside, inside in _MOUNT.findall(source.text)}
        match kind:
            case Kind.YAML:
                self._read_yaml(source)
            case Kind.PYTHON:
                PythonCode(source, scripts).read()
            case Kind.MARKDOWN:
                for block in fenced_shell(source):
                    if search.mentions_engine(block.text):
                        scripts.run(block)
            case Kind.DOCKERFILE:
                read_dockerfile(source, scripts)
            case Kind.MAKEFILE:
                scripts.run(makefile_as_shell(source))
            case Kind.UNIT:
                scripts.run(unit_as_shell(source))
            case Kind.ENV:
                for name in source.find_all(r"(?m)(?:(?<=^export )|^)\w+(?==)"):
                    search.add_variable(name)
            case Kind.SHELL:
                self._read_script(source)

    def read_loose_defines(self) -> None:
        """The flags in named templates that were not put in place where they are included."""
        search = self._search
        for name, body in self.defines:
            self._add_loose_flags(name, flags_in_actions(body))
        for name, body in self.defines.never_included():
            search.understood.update(body.lines)
            try:
                self._read_define(name, without_templates(body).sub(r"\A\s*\n", ""))
            except InputError as error:
                if search.mentions_engine(name + body.text):
                    search.skip(body.origin, f"not searched for launches: {error}")

    def _read_define(self, name: str, text: Traced) -> None:
        """A named template by itself is YAML, a command, or only flags."""
        search = self._search
        if re.match(r"\s*(?:- |[\w-]+:\s|\[)", text.text):
            Manifest(text, self.scripts).read(key=f"{name}.args")
        elif search.looks_like_launch(text.text):
            self.scripts.run(text)
        elif text.text.lstrip().startswith("--"):
            self._add_loose_flags(name, split_flags(text))

    def _add_loose_flags(self, name: str, words: list[Traced]) -> None:
        """Only the name of their template or file tells whose they are."""
        search = self._search
        if words and not search.names_another_program(name):
            certainty = Certainty.LIKELY if search.mentions_engine(name) else Certainty.UNTRACED
            search.add_arguments(words[0], words, certainty, is_whole=False)

    def _read_yaml(self, source: Traced) -> None:
        path = source.origin.path
        if "define" in source.text:
            source = self.defines.take_from(source)
        if not source:
            return
        self._add_loose_flags(path.name, flags_in_actions(source))
        manifest = Manifest(self.defines.expand(source), self.scripts)
        if path.name.lower() in KUSTOMIZATION_NAMES:
            for document in manifest.yaml.documents:
                self._search.overlays.add_kustomization(path, document)
        manifest.read()

    def _read_script(self, source: Traced) -> None:
        search = self._search
        is_template = re.search(r"\{\{ |\{%[- ]", source.text)
        script = without_templates(source) if is_template else source
        known = len(search.launches)
        self.scripts.run(script)
        for line in script.find_all(r"(?m)^#SBATCH\s+--export\b.*"):
            for item in line.find_all(r"(?<=[=, ])\w+"):
                search.add_variable(item)
        if len(search.launches) > known or search.looks_like_launch(script.text):
            self._report_syntax_error(script)

    def _report_syntax_error(self, script: Traced) -> None:
        node = parse(script)
        if not node.has_error:
            return
        while not node.is_error and (faulty := [each for each in node.children if each.has_error]):
            node = faulty[0]
        where = script.origins[min(node.start_byte, len(script) - 1)]
        self._search.skip(where, "can't parse the shell here, so a launch may be read only in part")
