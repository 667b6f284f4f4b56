"""Put together the options of one vLLM entry point from its parser, configs and variables."""

import ast
import re
from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any, Literal

from engine_pins.engines.engine import SERVER
from engine_pins.engines.modules import Definition, Modules, last_name, strings_in
from engine_pins.engines.notes import advice_in, warnings_in, with_note, with_warning
from engine_pins.engines.options import Option, Options, Reader, ReleaseFiles
from engine_pins.engines.vllm.configs import Configs, Field, Hints
from engine_pins.engines.vllm.parser import UNKNOWN, ParserTrace
from engine_pins.engines.vllm.variables import read_farewells, read_stray_variables, read_variables

_BOOLEAN = "BooleanOptionalAction"
_NO_VALUE = (_BOOLEAN, "store_true", "store_false", "store_const", "count", "version", "help")
_DECLARING = re.compile(r"vllm/(?:config.*|envs|engine/arg.*|entrypoints/.*(?:args|/serve))\.py")


def read_declarations(source: ReleaseFiles) -> str:
    paths = list(filter(_DECLARING.fullmatch, source.names))
    source.prefetch(paths)
    return b"\n".join(map(source.read, paths)).decode(errors="replace")


def read_options(source: ReleaseFiles, entry: str) -> Options:
    modules = Modules(source)
    if entry != SERVER and not {entry, f"{entry}.__main__"} & modules.paths.keys():
        return Options(entry_exists=False)
    source.prefetch(list(filter(_DECLARING.fullmatch, source.names)))
    configs = Configs(modules)
    trace = ParserTrace(configs)
    if entry == SERVER:
        if command := modules.find("ServeSubcommand", under="vllm.entrypoints.cli"):
            trace.run_method(command, "subparser_init")
    elif module := modules.get(f"{entry}.__main__") or modules.get(entry):
        trace.run_main(module)

    envs = modules.get("vllm.envs")
    parser = _parser_class(modules)
    warnings = _warnings(modules)
    inverses = _inverse_prefixes(modules, parser)
    flags: dict[str, Option] = {}
    for names, keywords in trace.arguments:
        if names and names[0].startswith("-"):
            option = _flag(names, keywords, configs, warnings)
            flags.update(dict.fromkeys(_spellings(names, keywords, inverses), option))

    gaps = list(dict.fromkeys(trace.gaps))
    if not flags:
        gaps.append("found no code that builds its argument parser")
    elif parser is None:
        gaps.append("found no FlexibleArgumentParser, so other spellings of a flag are unknown")
    return Options(
        flags=flags,
        shorthands=_shorthands(parser, flags),
        configs=configs.keys,
        variables=read_variables(envs, warnings) if envs else {},
        farewells=read_farewells(envs) if envs else {},
        gaps=gaps,
    )


def _flag(
    names: list[str], keywords: Mapping[str, Any], configs: Configs, warnings: Mapping[str, str]
) -> Option:
    name = next((name for name in names if name.startswith("--")), names[0])
    field: Field | None = keywords.get("field")
    kind, choices = keywords.get("type"), keywords.get("choices")
    hints = field.hints if field else _hints_by_name(name, configs)
    is_closed = isinstance(choices, list) and choices and UNKNOWN not in choices
    option = Option(
        name,
        takes=_takes(keywords),
        choices=[str(choice) for choice in choices or ()] if is_closed else None,
        numeric=kind in ("int", "float"),
        is_json=kind is None and hints.is_mapping,
        config=configs.register(hints),
        normalised=kind not in (None, "str", "int", "float"),
        deprecated=keywords.get("deprecated") is True,
    )
    if option.choices and "None" in hints.types:
        option = replace(option, choices=[*option.choices, "None"])
    if field and hints.classes and field.option.choices and "choices" not in keywords:
        # The config class, not argparse, checks the name of an enum's member.
        option = replace(option, choices=field.option.choices, normalised=True)
    if field and field.option.deprecated:
        option = replace(option, deprecated=True, advice=field.option.advice)
    option = with_warning(option, warnings.get(name))
    if option.deprecated:
        option = with_warning(option, warnings.get(name[2:].replace("-", "_")))
    text = keywords.get("help")
    if not isinstance(text, str):
        return option
    return with_warning(option, text) if option.deprecated else with_note(option, text)


def _takes(keywords: Mapping[str, Any]) -> Literal["nothing", "one", "optional", "many"]:
    if keywords.get("action") in _NO_VALUE:
        return "nothing"
    count = keywords.get("nargs")
    if count == "?":
        return "optional"
    return "one" if count in (None, 1) and "**" not in keywords else "many"


def _hints_by_name(flag: str, configs: Configs) -> Hints:
    """A flag that is declared by hand as JSON still fills the engine config's field of its name."""
    root = configs.modules.resolve(configs.modules.get("vllm.config"), "VllmConfig")
    field = configs.fields(root).get(flag[2:].replace("-", "_")) if root else None
    return field.hints if field else Hints()


def _spellings(
    names: list[str], keywords: Mapping[str, Any], inverses: Mapping[str, str]
) -> Iterator[str]:
    for name in names:
        yield name
        if keywords.get("action") == _BOOLEAN and name.startswith("--"):
            yield f"--no-{name[2:]}"
            for prefix, inverse in inverses.items():
                if name.startswith(prefix):
                    yield inverse + name.removeprefix(prefix)


def _parser_class(modules: Modules) -> Definition | None:
    users = list(modules.parsed.values())
    return next(filter(None, (modules.resolve(m, "FlexibleArgumentParser") for m in users)), None)


def _inverse_prefixes(modules: Modules, parser: Definition | None) -> dict[str, str]:
    """The parser may register a boolean action that also takes `--disable-x` for `--enable-x`."""
    if parser is None:
        return {}
    calls = (node for node in ast.walk(parser.node) if isinstance(node, ast.Call))
    registered = (call.args[-1] for call in calls if last_name(call) == "register" and call.args)
    actions = filter(None, (modules.resolve(parser.module, last_name(a)) for a in registered))
    return {
        key: value
        for action in actions
        for table in ast.walk(action.node)
        if isinstance(table, ast.Dict)
        for key, value in zip(
            ("".join(strings_in(key)) if key else "" for key in table.keys),
            ("".join(strings_in(value)) for value in table.values),
            strict=True,
        )
        if key.startswith("--") and value.startswith("--")
    }


def _shorthands(parser: Definition | None, flags: Mapping[str, Option]) -> dict[str, Option]:
    """Where `-O` is no flag of its own, the parser rewrites it to one that it names."""
    words = strings_in(parser.node) if parser else []
    if "-O" not in words or "-O" in flags:
        return {}
    shorthands = {"-O": Option("-O", numeric=True)}
    if "-O." in words and (target := next((w for w in words if w in flags and w[1] != "-"), None)):
        note = " ".join(word for word in words if "-O." in word and " " in word)
        shorthands["-O."] = replace(flags[target], deprecated=bool(note), advice=advice_in(note))
    return shorthands


def _warnings(modules: Modules) -> dict[str, str]:
    """Deprecation messages by subject. A field's name is a flag's only beside the flags."""
    found: dict[str, str] = {}
    for module in list(modules.parsed.values()):
        has_flags = "add_argument(" in module.text
        for name, message in warnings_in(modules, module, module.tree).items():
            is_flag = has_flags and name.islower() and not name.startswith("-")
            found.setdefault("--" + name.replace("_", "-") if is_flag else name, message)
    return found


READER = Reader(read_options, read_declarations, read_stray_variables)
