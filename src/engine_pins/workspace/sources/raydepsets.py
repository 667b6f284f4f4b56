"""raydepsets' four operations, as the uv calls that it would make."""

from collections.abc import Sequence
from dataclasses import replace
from graphlib import CycleError, TopologicalSorter
from pathlib import Path

from engine_pins.findings import InputError, Location, did_you_mean
from engine_pins.formats.command_header import uv_header
from engine_pins.formats.compile_command import UnusableCommand, parse_command
from engine_pins.formats.entry import Entry, normalise
from engine_pins.formats.requirements import parse_entry
from engine_pins.workspace.files import Files
from engine_pins.workspace.recipe import Hook, Recipe, Relax, StripHook
from engine_pins.workspace.sources.draft import Draft, Search, path_of
from engine_pins.workspace.sources.pre_hooks import read_pre_hook
from engine_pins.workspace.sources.raydepsets_config import Depset, Value, read_depsets

_DEFAULT_FLAGS = (
    "--no-header",
    "--generate-hashes",
    "--index-strategy unsafe-best-match",
    "--no-strip-markers",
    "--emit-index-url",
    "--emit-find-links",
    "--quiet",
)


def load_raydepsets(
    configs: Sequence[Path], search: Search, only: Path | None = None
) -> list[Draft]:
    """The configs of one folder, which share their names. `only` keeps one and what it needs."""
    files = search.files
    depsets = _by_name(configs, search)
    builder = _Builder(depsets, _base_folder(configs[0], files, list(depsets.values())), search)
    wanted = [name for name, depset in depsets.items() if only in (None, depset.place.path)]
    for depset in _parents_first(wanted, depsets, search):
        if depset.is_valid and all(link.text in builder.drafts for link in depset.links):
            builder.add(depset)
    drafts = [builder.drafts[name] for name in depsets if name in builder.drafts]
    _warn_of_rival_hooks(drafts, search)
    return _with_index_line_rule(drafts, files)


def _by_name(configs: Sequence[Path], search: Search) -> dict[str, Depset]:
    depsets: dict[str, Depset] = {}
    for config in configs:
        for depset in read_depsets(config, search):
            first = depsets.setdefault(depset.name, depset)
            if any(
                first.texts(key) != depset.texts(key) for key in {*first.values, *depset.values}
            ):
                where = f"{search.files.name(first.place.path)}:{first.place.line}"
                search.error(depset.place, f"depset `{depset.name}` is also defined at {where}")
    return depsets


def _with_index_line_rule(drafts: Sequence[Draft], files: Files) -> list[Draft]:
    """Only its locks tell which raydepsets a repository runs. A new lock follows the others."""
    signs = {draft.output: _lacks_index_line(draft, files) for draft in drafts}
    votes = list(signs.values())
    usual = votes.count(True) > votes.count(False)
    result = []
    for draft in drafts:
        drops = usual if signs[draft.output] is None else bool(signs[draft.output])
        result.append(replace(draft, recipe=replace(draft.recipe, drops_index_line=drops)))
    return result


def _lacks_index_line(draft: Draft, files: Files) -> bool | None:
    """None where the lock can't tell: uv didn't write it, or would have written no such line."""
    command = draft.recipe.command
    if not command or not command.switch("--emit-index-url") or not files.exists(draft.output):
        return None
    content = files.text(draft.output).content
    if content.startswith("--index-url ") or "\n--index-url " in content:
        return False
    return True if "--hash=" in content or "# via" in content else None


def _warn_of_rival_hooks(drafts: Sequence[Draft], search: Search) -> None:
    """raydepsets runs all pre-hooks before the locks that need them, so one file is one content."""
    writers: dict[Path, StripHook] = {}
    for hook in dict.fromkeys(hook for draft in drafts for hook in draft.recipe.strip_hooks):
        is_rival = hook.constraints != hook.output and writers.setdefault(hook.output, hook) != hook
        if is_rival and hook.origin:
            message = (
                f"different pre-hooks write {search.files.name(hook.output)}, "
                "and raydepsets gives every depset what the last one wrote"
            )
            search.warn(hook.origin, message, "give each its own `-o`")


def _base_folder(config: Path, files: Files, depsets: Sequence[Depset]) -> Path:
    """raydepsets is told its workspace. It is the folder in which most of the paths exist."""
    keys = ("requirements", "constraints", "output")
    named = {text for depset in depsets for key in keys for text in depset.texts(key)}
    folders = dict.fromkeys([files.root, *config.parents])
    return max(folders, key=lambda folder: sum((folder / name).exists() for name in named))


def _parents_first(wanted: list[str], depsets: dict[str, Depset], search: Search) -> list[Depset]:
    needs: dict[str, list[str]] = {}
    pending = list(wanted)
    for name in pending:
        if name not in needs:
            needs[name] = [link.text for link in depsets[name].links if link.text in depsets]
            pending += needs[name]
            for text, place in depsets[name].links:
                if text not in depsets:
                    hint = did_you_mean(text, depsets)
                    search.error(place, f"no depset is named `{text}`", hint)
    try:
        return [depsets[name] for name in TopologicalSorter(needs).static_order()]
    except CycleError as error:
        cycle = error.args[1][::-1]
        search.error(depsets[cycle[0]].place, f"these depsets form a cycle: {' -> '.join(cycle)}")
        return []


class _Builder:
    """Turns each depset into a draft, after the depsets that it is made from."""

    def __init__(self, depsets: dict[str, Depset], folder: Path, search: Search) -> None:
        self.depsets, self.folder, self.search = depsets, folder, search
        self.drafts: dict[str, Draft] = {}

    def add(self, depset: Depset) -> None:
        try:
            self.drafts[depset.name] = self._draft(depset)
        except InputError as error:
            self.search.findings += error.problems

    def _draft(self, depset: Depset) -> Draft:
        below = [self.drafts[link.text] for link in depset.links]
        hooks: list[Hook] = []
        for draft in below:
            hooks += draft.recipe.pre_hooks
        for text, place in depset.values.get("pre_hooks", ()):
            hooks.append(read_pre_hook(text, place, self.folder))
        if not depset.values.get("output"):
            message = f"`{depset.name}` has no `output`, so it would overwrite its source's lock"
            raise _error(depset.place, message, "give it an output of its own")
        output = depset.values["output"][0]
        requirements = self._requirements(depset)
        pre_hooks = tuple(dict.fromkeys(hooks))
        if depset.operation == "relax":
            relax = Relax(below[0].output, tuple(map(normalise, depset.texts("packages"))))
            recipe = Recipe(self.folder, relax=relax, pre_hooks=pre_hooks)
        else:
            recipe = self._recipe(depset, requirements, pre_hooks)
        named = [output, *requirements, *depset.values.get("constraints", ()), *_words(depset)]
        is_expansion = depset.operation == "expand"
        return Draft(
            source="raydepsets",
            output=path_of(output.text, self.folder),
            origin=depset.place,
            recipe=recipe,
            depset=depset.name,
            backend=depset.build_arg_set,
            inline=_inline(depset),
            after=tuple(draft.output for draft in below if is_expansion),
            subset_of=below[0].output if below and not is_expansion else None,
            mentions={path_of(text, self.folder): place for text, place in named},
        )

    def _requirements(self, depset: Depset) -> list[Value]:
        own = list(depset.values.get("requirements", ()))
        parents = [self.depsets[link.text] for link in depset.links]
        if depset.operation == "expand":
            # A relax gives its lock only to the depset right above it, and to none further up.
            for parent in parents:
                if parent.operation == "relax":
                    own += parent.values["output"]
                else:
                    own += self._all(parent)
        elif depset.operation == "subset":
            known = {value.text for value in self._all(parents[0])}
            for text, place in own:
                if text not in known:
                    message = f"{text} is not among the requirements of `{depset.links[0].text}`"
                    self.search.warn(place, message, "raydepsets refuses such a subset")
        return own

    def _all(self, depset: Depset) -> list[Value]:
        """The requirements files that it lists, and those of all that it expands, each once."""
        reached, listed = [depset], {}
        for item in reached:
            for value in item.values.get("requirements", ()):
                listed[value.text] = value
            if item.operation == "expand":
                below = [self.depsets[link.text] for link in item.links]
                reached += [parent for parent in below if parent not in reached]
        return list(listed.values())

    def _recipe(self, depset: Depset, requirements: list[Value], hooks: tuple[Hook, ...]) -> Recipe:
        constraints = sorted(depset.texts("constraints"))
        if depset.operation == "subset":
            constraints = self.depsets[depset.links[0].text].texts("output")
        if not requirements and not depset.texts("packages"):
            raise _error(depset.place, f"`{depset.name}` has no requirements and no packages")
        words = _flags(depset)
        for name in constraints:
            words += ["-c", name]
        words += sorted(value.text for value in requirements)
        output = ["-o", *depset.texts("output")]
        try:
            command = parse_command([*words, *output])
        except UnusableCommand as error:
            culprits = (place for text, place in _words(depset) if f"`{text}`" in str(error))
            raise _error(next(culprits, depset.place), str(error)) from error
        if depset.texts("packages"):
            words.append("-")
        header = uv_header([*words, *output], command)
        return Recipe(self.folder, command, header, pre_hooks=hooks)


def _flags(depset: Depset) -> list[str]:
    overriding = depset.texts("override_flags")
    names = {word for flag in overriding for word in flag.split()[:1]}
    # Written with `=`, a flag replaces nothing. uv would refuse two strategies, though.
    if any(name.startswith("--index-strategy=") for name in names):
        names.add("--index-strategy")
    defaults = list(_DEFAULT_FLAGS)
    if not depset.include_setuptools:
        defaults.append("--unsafe-package setuptools")
    kept, is_after_switch = [], False
    for flag in defaults:
        name, _, value = flag.partition(" ")
        # raydepsets takes the word after any overridden flag for its value, and drops it too.
        is_lost = is_after_switch and not value
        is_after_switch = name in names and not value and not is_lost
        if not is_lost and name not in names:
            kept.append(flag)
    return " ".join([*kept, *overriding, *depset.texts("append_flags")]).split()


def _words(depset: Depset) -> list[Value]:
    """Each word of its flags, for messages about an option or about a file that one names."""
    flags = (*depset.values.get("override_flags", ()), *depset.values.get("append_flags", ()))
    return [Value(word, place) for text, place in flags for word in text.replace("=", " ").split()]


def _inline(depset: Depset) -> tuple[Entry, ...]:
    packages = depset.values.get("packages", ()) if depset.operation == "compile" else ()
    return tuple(parse_entry(text, place.path, place.line or 1) for text, place in packages)


def _error(place: Location, message: str, hint: str | None = None) -> InputError:
    return InputError.at(place.path, place.line, message, hint)
