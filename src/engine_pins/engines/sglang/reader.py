"""Put together the options of one SGLang entry point from its parser, fields and variables."""

import re
from collections.abc import Mapping
from dataclasses import replace

from engine_pins.engines.annotations import as_json, default_of
from engine_pins.engines.engine import SERVER
from engine_pins.engines.notes import advice_in, with_note
from engine_pins.engines.options import Option, Options, Reader, ReleaseFiles, as_flag, as_keyword
from engine_pins.engines.parser import Declaration
from engine_pins.engines.sglang import SERVE_COMMAND, SERVER_MODULE
from engine_pins.engines.sglang.parser import (
    SERVER_ARGS,
    SglangTrace,
    refusal,
    with_action_defaults,
)
from engine_pins.engines.sglang.variables import (
    read_farewells,
    read_stray_variables,
    read_variables,
)
from engine_pins.engines.source import ReleaseModules, python_texts
from engine_pins.python.source import strings_in
from engine_pins.python.values import Class

_DECLARING = re.compile(
    r"sglang/srt/(?:server_args|environ|arg_groups/(?:fields/.*|choices|arg.*)|.*parser_names)\.py"
)
_DIFFUSION = re.compile(r"sglang/multimodal_gen/.*(?:server_args.*|cli/serve|configs/base)\.py")
_FLAG = r"--[a-z][-a-z\d]+"


def read_declarations(files: ReleaseFiles) -> str:
    paths = filter(_DECLARING.fullmatch, files.names)
    return "\n".join(text for _, text in python_texts(files, paths, ""))


def read_options(files: ReleaseFiles, entry: str) -> Options:
    release = ReleaseModules(files)
    if entry != SERVER and not release.can_run(entry):
        return Options(entry_exists=False)
    files.prefetch(list(filter(_DECLARING.fullmatch, files.names)))
    trace = SglangTrace(release)
    if entry not in (SERVER, SERVE_COMMAND):
        trace.run_module(entry)
    elif trace.server_args:
        trace.run_method(trace.server_args, "add_cli_args")
    else:
        trace.run_module(SERVER_MODULE)

    flags: dict[str, Option] = {}
    farewells = read_farewells(release)
    for declaration in trace.declarations:
        if (message := refusal(release, declaration)) is not None:
            farewells.update(dict.fromkeys(declaration.names, advice_in(message) or message))
        elif declaration.is_flag:
            option = _flag(with_action_defaults(release, declaration), trace)
            flags.update(dict.fromkeys(declaration.spellings(), option))
    for name, option in flags.items():
        flags[name] = _without_false_rename(option, flags)

    options = Options(
        flags=flags,
        keywords=_keywords(trace, flags),
        variables=read_variables(release),
        farewells={name: advice.rstrip(".") for name, advice in farewells.items()},
        positionals=sum(not declaration.is_flag for declaration in trace.declarations),
        gaps=trace.all_gaps(),
    )
    return _for_serve_command(options, release) if entry == SERVE_COMMAND else options


def _flag(declaration: Declaration, trace: SglangTrace) -> Option:
    option = declaration.option()
    if field := trace.fields.get(option.setting or ""):
        default = option.default or as_json(default_of(trace.release, field))
        fallback = (trace.settings_of(field) or {}).get("fallback")
        option = replace(option, default=default if fallback is None else as_json(fallback))
    text, action = declaration.named("help"), declaration.named("action")
    option = with_note(option, text if isinstance(text, str) else None)
    if isinstance(action, Class) and action.node.name.startswith("Deprecated"):
        advice = option.advice or (advice_in(text) if isinstance(text, str) else None)
        option = replace(option, deprecated=True, advice=advice)
    if isinstance(successor := declaration.named("new_flag"), str):
        option = replace(option, advice=f"use {successor} instead", renamed_to=successor)
    return option


def _without_false_rename(option: Option, flags: Mapping[str, Option]) -> Option:
    """A flag that is recommended in place of another is its new name only if both set one field."""
    successor = flags.get(option.renamed_to or "")
    if successor and successor.setting == option.setting:
        return option
    return replace(option, renamed_to=None)


def _keywords(trace: SglangTrace, flags: Mapping[str, Option]) -> dict[str, Option]:
    """Of `ServerArgs`, to which `Engine` and `Runtime` pass theirs."""
    if not trace.fields:
        return {}
    by_setting = {option.setting: option for option in flags.values() if not option.deprecated}
    keywords = {"server_args": Option("server_args")}
    for name in trace.fields:
        option = by_setting.get(name) or flags.get(as_flag(name)) or Option(name)
        # The field outlives a flag that is deprecated.
        keywords[name] = replace(option, name=name, deprecated=False, renamed_to=None)
    for old, new in trace.release.text_tables(SERVER_ARGS, "renamed").items():
        option = keywords.get(new, Option(new))
        advice = f"use {new} instead"
        keywords[old] = replace(option, name=old, deprecated=True, advice=advice, renamed_to=new)
    return keywords


def _for_serve_command(options: Options, release: ReleaseModules) -> Options:
    """`sglang serve` takes some flags out itself, and gives a diffusion model to another parser."""
    command = release.scope(SERVE_COMMAND)
    flags = dict(options.flags)
    for word in sorted(strings_in(command.source.tree)) if command else ():
        if re.fullmatch(_FLAG, word):
            flags.setdefault(word, Option(word, takes="optional", setting=as_keyword(word)))
    diffusion: set[str] = set()
    paths = filter(_DIFFUSION.fullmatch, release.files.names)
    for _, text in python_texts(release.files, paths, "add_argument("):
        diffusion.update(re.findall(rf'"({_FLAG})"', text))
    return replace(options, flags=flags, other_flags=sorted(diffusion), positionals=1)


READER = Reader(read_options, read_declarations, read_stray_variables)
