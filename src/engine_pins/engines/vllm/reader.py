"""Put together the options of one vLLM entry point from its parser, configs and variables."""

import ast
import re
from collections.abc import Mapping
from dataclasses import replace

from engine_pins.engines.annotations import Hints
from engine_pins.engines.engine import SERVER
from engine_pins.engines.notes import advice_in, warnings_in, with_note, with_warning
from engine_pins.engines.options import Option, Options, Reader, ReleaseFiles, as_flag, as_keyword
from engine_pins.engines.parser import BOOLEAN, Declaration
from engine_pins.engines.source import ReleaseModules, head_name, python_texts
from engine_pins.engines.vllm.configs import Configs, Key
from engine_pins.engines.vllm.parser import VllmTrace
from engine_pins.engines.vllm.registries import REGISTRIES, registered_names
from engine_pins.engines.vllm.variables import read_farewells, read_stray_variables, read_variables
from engine_pins.python.source import strings_in
from engine_pins.python.values import Class

_DECLARING = re.compile(
    r"vllm/(?:config.*|envs|engine/arg.*|entrypoints/.*(?:args|/serve)"
    r"|.*(?:tool_parsers|reasoning)/__init__)\.py"
)


def read_declarations(files: ReleaseFiles) -> str:
    paths = filter(_DECLARING.fullmatch, files.names)
    return "\n".join(text for _, text in python_texts(files, paths, ""))


def read_options(files: ReleaseFiles, entry: str) -> Options:
    release = ReleaseModules(files)
    if entry != SERVER and not release.can_run(entry):
        return Options(entry_exists=False)
    files.prefetch(list(filter(_DECLARING.fullmatch, files.names)))
    configs = Configs(release)
    trace = VllmTrace(configs)
    if entry != SERVER:
        trace.run_module(entry)
    elif command := release.find_class("ServeSubcommand", under="vllm.entrypoints.cli"):
        trace.run_method(command, "subparser_init")

    release.scope("vllm.envs")
    parser = _parser_class(release)
    warnings = _warnings(release)
    inverses = _inverse_prefixes(release, parser)
    flags: dict[str, Option] = {}
    for declaration in trace.declarations:
        if declaration.is_flag:
            option = _deprecation(_flag(declaration, configs), declaration, warnings)
            flags.update(dict.fromkeys(_spellings(declaration, inverses), option))

    gaps = trace.all_gaps()
    if flags and parser is None:
        gaps.append("found no FlexibleArgumentParser, so other spellings of a flag are unknown")
    return Options(
        flags=flags,
        shorthands=_shorthands(parser, flags),
        keywords=_keywords(configs, flags),
        configs=configs.registered,
        variables=read_variables(release, warnings),
        farewells=read_farewells(release),
        positionals=sum(not declaration.is_flag for declaration in trace.declarations),
        takes_underscores=True,
        gaps=gaps,
    )


def _flag(declaration: Declaration, configs: Configs) -> Option:
    option = declaration.option()
    key: Key | None = declaration.keywords.get("key")
    hints = key.field.hints if key else _hints_by_name(option.name, configs)
    is_json = option.is_json or (declaration.named("type") is None and hints.is_mapping)
    option = replace(option, is_json=is_json, config=configs.register(hints))
    if option.choices and "None" in hints.types:
        option = replace(option, choices=[*option.choices, "None"])
    if key and hints.classes and key.option.choices and "choices" not in declaration.keywords:
        # The config class, not argparse, checks the name of an enum's member.
        option = replace(option, choices=key.option.choices, normalised=True)
    if registry := REGISTRIES.get(option.name):
        names = registered_names(configs.release, registry)
        option = replace(option, choices=names, plugin_flag=registry.plugin_flag)
    return option


def _deprecation(option: Option, declaration: Declaration, warnings: Mapping[str, str]) -> Option:
    key: Key | None = declaration.keywords.get("key")
    if key and key.option.deprecated:
        option = with_warning(option, key.option.advice or "")
    option = with_warning(option, warnings.get(option.name))
    if option.deprecated:
        option = with_warning(option, warnings.get(as_keyword(option.name)))
    text = declaration.keywords.get("help")
    if not isinstance(text, str):
        return option
    return with_warning(option, text) if option.deprecated else with_note(option, text)


def _hints_by_name(flag: str, configs: Configs) -> Hints:
    """A flag that is declared by hand as JSON still fills the engine config's field of its name."""
    release = configs.release
    root = release.class_named(release.scope("vllm.config"), "VllmConfig")
    key = configs.keys(root).get(as_keyword(flag)) if root else None
    return key.field.hints if key else Hints()


def _keywords(configs: Configs, flags: Mapping[str, Option]) -> dict[str, Option]:
    release = configs.release
    module = release.scope("vllm.engine.arg_utils")
    cls = release.class_named(module, "AsyncEngineArgs") or release.class_named(
        module, "EngineArgs"
    )
    keywords = {}
    for name, key in configs.keys(cls).items() if cls else ():
        option = flags.get(as_flag(name), key.option)
        keywords[name] = replace(option, name=name)
    return keywords


def _spellings(declaration: Declaration, inverses: Mapping[str, str]) -> list[str]:
    spellings = declaration.spellings()
    for name in declaration.names if declaration.named("action") == BOOLEAN else ():
        for prefix, inverse in inverses.items():
            if name.startswith(prefix):
                spellings.append(inverse + name.removeprefix(prefix))
    return spellings


def _parser_class(release: ReleaseModules) -> Class | None:
    for module in release.parsed:
        if cls := release.class_named(module, "FlexibleArgumentParser"):
            return cls
    return None


def _inverse_prefixes(release: ReleaseModules, parser: Class | None) -> dict[str, str]:
    """The parser may register a boolean action that also takes `--disable-x` for `--enable-x`."""
    inverses = {}
    for call in ast.walk(parser.node) if parser else ():
        if not (parser and isinstance(call, ast.Call) and head_name(call) == "register"):
            continue
        action = release.class_named(parser.scope, head_name(call.args[-1]) if call.args else "")
        for table in ast.walk(action.node) if action else ():
            if isinstance(table, ast.Dict):
                inverses.update(release.evaluator.value(table, parser.scope))
    return {
        prefix: inverse
        for prefix, inverse in inverses.items()
        if str(prefix).startswith("--") and str(inverse).startswith("--")
    }


def _shorthands(parser: Class | None, flags: Mapping[str, Option]) -> dict[str, Option]:
    """Where `-O` is no flag of its own, the parser rewrites it to one that it names."""
    words = sorted(strings_in(parser.node)) if parser else []
    if "-O" not in words or "-O" in flags:
        return {}
    shorthands = {"-O": Option("-O", numeric=True)}
    short_flags = [word for word in words if word in flags and not word.startswith("--")]
    if "-O." in words and short_flags:
        note = " ".join(word for word in words if "-O." in word and " " in word)
        target = flags[short_flags[0]]
        shorthands["-O."] = replace(target, deprecated=bool(note), advice=advice_in(note))
    return shorthands


def _warnings(release: ReleaseModules) -> dict[str, str]:
    """Deprecation messages by subject. A field's name is a flag's only beside the flags."""
    found: dict[str, str] = {}
    for module in release.parsed:
        has_flags = module.source.mentions("add_argument(")
        for name, message in warnings_in(release, module, module.source.tree).items():
            is_flag = has_flags and name.islower() and not name.startswith("-")
            found.setdefault(as_flag(name) if is_flag else name, message)
    return found


READER = Reader(read_options, read_declarations, read_stray_variables)
