"""The `pins` command. A subcommand's module is imported only when it is asked for."""

import sys
from collections.abc import Sequence
from importlib import import_module
from itertools import pairwise
from pathlib import Path
from typing import Any

import click

COMMANDS = (
    "compile",
    "strip",
    "check",
    "outdated",
    "bump",
    "scan",
    "why",
    "diff",
    "bench",
    "list",
    "init",
    "cache",
)


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in COMMANDS:
            return None
        command: click.Command = import_module(f"engine_pins.cli.{cmd_name}").command
        return command

    def resolve_command(
        self, ctx: click.Context, args: list[str]
    ) -> tuple[str | None, click.Command | None, list[str]]:
        if args[0] not in COMMANDS and not ctx.resilient_parsing:
            from engine_pins.findings import did_you_mean

            hint = did_you_mean(args[0], COMMANDS)
            ctx.fail(f"No such command {args[0]!r}" + (f"; {hint}" if hint else "."))
        return super().resolve_command(ctx, args)

    def make_context(self, info_name: str | None, args: list[str], *rest: Any, **extra: Any) -> Any:
        arguments = tuple(args)
        try:
            context = super().make_context(info_name, args, *rest, **extra)
        except click.NoSuchOption as error:
            message = f"{error.format_message()} Options go after the command's name."
            raise _usage_error(message, error.ctx, arguments) from error
        context.meta["arguments"] = arguments
        return context

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except click.UsageError as error:
            raise _usage_error(error.format_message(), error.ctx, ctx.meta["arguments"]) from error


def _usage_error(
    message: str, ctx: click.Context | None, arguments: Sequence[str]
) -> click.UsageError:
    from engine_pins.findings import Report, bad_input, redact

    # `--format json` promises one object on every exit, also when the options didn't parse.
    if "--format=json" in arguments or ("--format", "json") in pairwise(arguments):
        from engine_pins.cli.render import render_json

        problem = bad_input(None, None, message)
        sys.stdout.write(render_json(Report((problem,)), Path.cwd(), {}))
    # click quotes the argument that it refuses.
    return click.UsageError(redact(message), ctx)


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="engine-pins", prog_name="pins")
def main() -> None:
    """Compile per-backend locks, check them, and upgrade an LLM engine in one command.

    \b
    Example:
      pins bump vllm 0.29.0 --dry-run
    """
