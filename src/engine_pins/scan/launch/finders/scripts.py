"""Launches in shell: direct, behind `srun` or `docker run`, or inside a string or here-document."""

import re
from collections.abc import Callable, Sequence

from engine_pins.engines.engine import Certainty
from engine_pins.formats.pasted import find_pasted
from engine_pins.formats.shell import Shell
from engine_pins.formats.shell_command import Command
from engine_pins.formats.shell_text import Traced
from engine_pins.formats.shell_words import Variables
from engine_pins.scan.launch.finders.keywords import holds_keywords
from engine_pins.scan.launch.finders.recipes import unit_as_shell
from engine_pins.scan.launch.finders.search import Search

_ONLY_MENTIONS = re.compile(
    r"echo|printf|[efp]?grep|rg|pkill|killall|pidof|sed|awk|which|type|man|git|gh|curl|:|\["
    r"|_?(?:log(?:ger)?|info|warn(?:ing)?|error|err|die|fail|fatal|debug|print|say|msg)(?:_\w+)?"
)
_SHELLS = ("sh", "bash", "zsh", "dash", "ash", "ksh")
_RUNTIME = re.compile(r"(?i)(?:.*[-/{])?(?:docker|podman|nerdctl|apptainer|singularity)(?:\w*\})?")
_FILE_TOOLS = ("cp", "mv", "rm", "ln", "cat", "chmod", "scp", "rsync", "test", "shellcheck")
_SCRIPT_SUFFIXES = (".sh", ".bash", ".slurm", ".sbatch")


class Scripts:
    """Looks for launches in each command that a shell meets."""

    def __init__(self, search: Search, read_yaml: Callable[[Traced], None]) -> None:
        self.search = search
        self._read_yaml = read_yaml

    def run(self, script: Traced, variables: Variables | None = None) -> None:
        Shell(self, variables).run(script)

    def run_container(
        self,
        image: Traced | None,
        command: Sequence[Traced],
        arguments: Sequence[Traced],
        variables: Variables,
    ) -> bool:
        """`command` replaces the image's entry point. True if the engine's server starts."""
        words, before = (*command, *arguments), len(self.search.launches)
        with self.search.inside(image.shown if image else None):
            if words:
                self._follow(Command(words), Shell(self, variables))
            if image and not command and len(self.search.launches) == before:
                self._run_image(image, arguments)
        return len(self.search.launches) > before

    def export(self, name: Traced) -> None:
        # Apptainer passes a variable into the container without this prefix.
        self.search.add_variable(name.sub(r"\A(?:APPTAINER|SINGULARITY)ENV_", ""))

    def load(self, path: Traced) -> Traced | None:
        return self.search.load(path)

    def command(self, command: Command, shell: Shell) -> None:
        if re.match(r"--\w", command.words[0].text):
            self.search.add_loose_flags(command.words[0])
        self._follow(command, shell)
        self._add_anothers_flags(command.words)

    def _follow(self, command: Command, shell: Shell) -> None:
        words = [word for word in command.words if word]
        programs = [word.text.rpartition("/")[2] for word in words]
        if not words:
            return
        writes_script = command.output and command.output.text.endswith(_SCRIPT_SUFFIXES)
        if _ONLY_MENTIONS.fullmatch(programs[0]) and not writes_script:
            self.search.pass_over(Traced.join([*words, command.stdin or Traced()], " "))
            return
        self.search.passed_on.update(word.origin for word in words if word.text.startswith("--"))
        with self.search.inside(self._image_among(words)):
            self._add_variables(words, programs)
            self._add_overrides(words)
            if command.stdin:
                self._read_input(command, programs, shell)
            if self.search.add_command(command.words) or self._run_inner(words, programs, shell):
                return
            self._run_in_container(words, programs)

    def _add_anothers_flags(self, words: Sequence[Traced]) -> None:
        """Unless the command may hand them on, to the engine's image or to a script."""
        if _ONLY_MENTIONS.fullmatch(words[0].text.rpartition("/")[2]):
            return
        for word in words:
            if self.search.mentions_engine(word.shown) or word.text.endswith(_SCRIPT_SUFFIXES):
                return
        for word in words:
            if word.text.startswith("--"):
                self.search.given_to_others.add((word.origin, word.text.partition("=")[0]))

    def _image_among(self, words: Sequence[Traced]) -> str | None:
        """That of `docker run`, `apptainer exec` or `srun --container-image`."""
        for word in words:
            image = re.sub(r"\A--[-\w]*image=|\Adocker://", "", word.shown).replace("#", "/")
            is_image = re.fullmatch(r"[\w$][^\s=]*[^\s=/]:[^\s=/]+", image)
            if is_image and self.search.engine.judge_image(image) and "://" not in image:
                return image
        return None

    def _run_inner(self, words: Sequence[Traced], programs: Sequence[str], shell: Shell) -> bool:
        """Follow the scripts among a command's words. True if the rest of them are one's own."""
        search = self.search
        for position, word in enumerate(words):
            follows_c = position and re.fullmatch(r"-[a-z]*c|--wrap", programs[position - 1])
            if follows_c and {*_SHELLS, "sbatch", "su"} & {*programs[:position]}:
                # `sh -c SCRIPT NAME ARGUMENT...`
                shell.run(word, tuple(words[position + 2 :]))
                return True
            if search.looks_like_launch(word.text):
                shell.run(word.sub(r"\A--[-\w]+=", ""))
            elif re.match(r"(?i)\S*args\S*=\W*--\w", word.text):
                # As in `helm --set extraArgs={--flag}`.
                if search.mentions_engine(" ".join(other.text for other in words)):
                    search.skip(word.origin, "these arguments are in a form not read")
            elif word.text.endswith(_SCRIPT_SUFFIXES) and programs[0] not in _FILE_TOOLS:
                script = self.load(word)
                if script and search.mentions_engine(script.text):
                    shell.run(script, tuple(words[position + 1 :]), is_file=True)
        return False

    def _run_in_container(self, words: Sequence[Traced], programs: Sequence[str]) -> None:
        verb = next((verb for verb in ("run", "create") if verb in programs), None)
        if verb and any(_RUNTIME.fullmatch(word.shown) for word in words[: programs.index(verb)]):
            self._run_runtime(words[programs.index(verb) + 1 :])
        elif {"kubectl", "run", "--"} <= {*programs} and "--command" not in programs:
            for image in Traced.join(words, " ").find_all(r"(?<=--image[= ])\S+"):
                self._run_image(image, words[programs.index("--") + 1 :])

    def _add_overrides(self, words: Sequence[Traced]) -> None:
        """Hydra's `+rollout.engine_kwargs.vllm.swap_space=4` sets a key of a configuration."""
        for word in words:
            override = re.match(r"\+{0,2}((?:\w+\.)+)(\w+)=", word.text)
            if override is None or word.text[override.end() :] == "null":
                continue
            certainty = holds_keywords(self.search, override[1].split(".")[:-1], "")
            if certainty is Certainty.LIKELY:
                pair = word.group(override, 2), word[override.end() :]
                self.search.add_keywords(word.group(override, 1), [pair], certainty)

    def _add_variables(self, words: Sequence[Traced], programs: Sequence[str]) -> None:
        for position, word in enumerate(words):
            is_listed = position and programs[position - 1] in ("-e", "--env", "--export", "-x")
            if is_listed or re.match(r"--env=|--export=|-e[A-Z]", word.text):
                for item in word.sub(r"\A(?:--\w+=|-e)", "").find_all(r"[^,]+"):
                    self.search.add_variable(item)
            elif "=" in word.text and {"env", "sudo"} & {*programs[:position]}:
                self.search.add_variable(word)

    def _read_input(self, command: Command, programs: Sequence[str], shell: Shell) -> None:
        text = command.stdin or Traced()
        target = command.output or (command.words[-1] if "tee" in programs else None)
        name = target.known_end.rpartition("/")[2] if target else ""
        if name:
            self.search.embedded[name] = text
        if not self.search.mentions_engine(text.text):
            return
        if name.endswith((".yaml", ".yml")) or re.search(r"(?m)^apiVersion:", text.text):
            self._read_yaml(text)
        elif re.search(r"(?m)^\[Service\]", text.text):
            shell.run(unit_as_shell(text))
        elif target or text.text.startswith("#!") or programs[0] != "cat":
            if not name.endswith((".md", ".txt", ".py")) and "python" not in programs[0]:
                shell.run(text)
        elif re.search(r"(?i)usage|example|\[info\]|by running|next steps", text.text):
            self.search.pass_over(text)
        else:
            shell.run(text)

    def _run_runtime(self, words: Sequence[Traced]) -> None:
        """The words after `docker run`. The image is the first that is no option's value."""
        entry_point: list[Traced] = []
        for position, word in enumerate(words):
            previous = words[position - 1].text if position else ""
            if previous == "--entrypoint" or word.text.startswith("--entrypoint="):
                entry_point = [word.sub(r"\A--entrypoint=", "")]
            elif entry_point and self.search.engine.find_start([entry_point[0].shown, word.shown]):
                self.search.add_command([*entry_point, *words[position:]])
                return
            elif self._is_image(word, previous):
                # An odd space glues the first argument to the image.
                end = next((each.offset for each in find_pasted(word.text)), len(word))
                rest = [each for each in (word[end:], *words[position + 1 :]) if each]
                self.run_container(word[:end], entry_point, rest, {})
                return

    def _is_image(self, word: Traced, previous: str) -> bool:
        takes_value = re.fullmatch(
            r"-[evwhBp]|--(?:name|volume|bind|env|env-file|mount|net(?:work)?|hostname|label"
            r"|workdir|overlay|network-alias|volumes-from|user|pod|cidfile|home)",
            previous,
        )
        is_option = word.text.startswith("-") or "=" in word.text
        return not (takes_value or is_option) and bool(self.search.engine.judge_image(word.shown))

    def _run_image(self, image: Traced, arguments: Sequence[Traced]) -> None:
        certainty = self.search.engine.judge_image(image.shown)
        first = arguments[0].text if arguments else ""
        # Another image may have no entry point, so that its first word is some other program.
        is_program = re.fullmatch(r"(?:.*/)?(?:python[\d.]*|\w*sh|ray|sleep|.*\.(?:sh|py))", first)
        self.search.has_server |= bool(certainty)
        if certainty and not is_program and first != self.search.engine.name:
            is_sure = certainty is Certainty.ENGINE or first.startswith("-")
            self.search.add_arguments(image, arguments, certainty if is_sure else Certainty.GUESS)
