"""What every command shares: its options, its output and its exit code."""

import functools
import os
import signal
import sys
from collections.abc import Callable, Mapping
from contextlib import ExitStack, chdir, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import click

from engine_pins.findings import CouldNotLook, InputError, Report, bad_input
from engine_pins.progress import Progress

if TYPE_CHECKING:
    from engine_pins.workspace.files import Files
    from engine_pins.workspace.model import Workspace

EXIT_FINE, EXIT_FINDINGS, EXIT_BAD_INPUT, EXIT_COULD_NOT_LOOK, EXIT_INTERRUPTED = 0, 1, 2, 3, 130


class Outcome(NamedTuple):
    report: Report = Report()
    text: str = ""
    """Shown above the findings, except as JSON."""
    summary: str = ""
    """Shown below them."""
    data: Mapping[str, Any] = {}
    """This command's own JSON fields."""
    patch: bytes | None = None
    """What `--diff` asked for. It has stdout to itself, and the rest goes to stderr."""


class Invocation:
    """The shared options. The current folder is already the one that `-C` names."""

    def __init__(
        self, config: Path | None, offline: bool, format: str, verbose: bool, quiet: bool
    ) -> None:
        self.config = config
        self.offline = offline
        self.format = format
        self.verbose = verbose
        self.quiet = quiet
        self.root = Path.cwd()
        """Paths in the output are relative to this."""
        self.stack = ExitStack()
        """What is held until the command has ended."""

    def workspace(
        self, *, writing: bool = False, required: bool = True
    ) -> "tuple[Workspace, Files]":
        """Load the workspace. A writer first waits for other writers and finishes a cut write.

        Where none is `required`, a folder without locks gives a workspace without locks.
        """
        from engine_pins.workspace.discover import find_root, load_workspace
        from engine_pins.workspace.files import Files

        self.root = find_root(Path.cwd(), self.config)
        if writing:
            from engine_pins.workspace.transaction import exclusive

            self.stack.enter_context(exclusive(self.root, on_wait=_say_waiting, on_kept=_say_kept))
        files = Files(self.root)
        workspace = load_workspace(files, self.config)
        if required and not workspace.locks:
            unusable = (f"{item.what}: {item.why}" for item in workspace.notes.unchecked)
            message = "\n".join(["found no configuration and no lock to work on", *unusable])
            raise InputError.at(None, None, message, "`pins init` starts a configuration")
        return workspace, files

    @functools.cached_property
    def progress(self) -> Progress:
        from engine_pins.cli.progress import progress_display

        return self.stack.enter_context(progress_display())


def pins_command(name: str) -> Callable[[Callable[..., Outcome]], click.Command]:
    """Make a command of a function that takes an Invocation and its own options."""

    def decorate(function: Callable[..., Outcome]) -> click.Command:
        @functools.wraps(function)
        def callback(
            directory: Path,
            config: Path | None,
            offline: bool,
            format: str,
            verbose: bool,
            quiet: bool,
            **own: Any,
        ) -> None:
            with chdir(directory):
                config = Path(os.path.abspath(config)) if config else None
                invocation = Invocation(config, offline, format, verbose, quiet)
                code = _run(functools.partial(function, **own), invocation)
            sys.exit(code)

        command = click.command(name)(callback)
        command.params += _shared_options()
        return command

    return decorate


def _shared_options() -> list[click.Parameter]:
    return [
        click.Option(
            ["-C", "directory"],
            type=click.Path(exists=True, file_okay=False, path_type=Path),
            default=".",
            metavar="DIR",
            help="Run as if started in DIR.",
        ),
        click.Option(
            ["--config"],
            type=click.Path(path_type=Path),
            help="Use this configuration instead of finding one.",
        ),
        click.Option(["--offline"], is_flag=True, help="Use the caches and no network."),
        click.Option(
            ["--format"],
            type=click.Choice(["text", "json", "github"]),
            default="text",
            help="How to print results.",
        ),
        click.Option(
            ["-v", "--verbose"], is_flag=True, help="Log the work, and list what was not checked."
        ),
        click.Option(["-q", "--quiet"], is_flag=True, help="Print errors and warnings alone."),
    ]


def _run(function: Callable[[Invocation], Outcome], invocation: Invocation) -> int:
    stack, format = invocation.stack, invocation.format
    failed = True
    if invocation.verbose:
        from engine_pins.cli.log import show_log

        stack.enter_context(show_log())
    _treat_termination_as_interrupt(stack)
    try:
        with stack:
            outcome = function(invocation)
        code, failed = _exit_code(outcome.report), False
    except InputError as error:
        outcome, code = Outcome(Report(error.problems)), EXIT_BAD_INPUT
    except CouldNotLook as error:
        outcome, code = Outcome(Report(unchecked=(error.unchecked,))), EXIT_COULD_NOT_LOOK
    except BrokenPipeError:
        raise
    except OSError as error:
        path = Path(os.path.abspath(error.filename)) if isinstance(error.filename, str) else None
        problem = bad_input(path, None, error.strerror or str(error))
        outcome, code = Outcome(Report((problem,))), EXIT_BAD_INPUT
    except KeyboardInterrupt:
        outcome, code = Outcome(summary="Interrupted."), EXIT_INTERRUPTED
    if outcome != Outcome() or format == "json":
        from engine_pins.cli.render import emit

        emit(outcome, invocation, failed=failed)
    return code


def _treat_termination_as_interrupt(stack: ExitStack) -> None:
    """A CI runner cancels a job with SIGTERM, which would leave uv running."""
    with suppress(ValueError):  # Only the main thread may set a handler.
        previous = signal.signal(signal.SIGTERM, signal.default_int_handler)
        stack.callback(signal.signal, signal.SIGTERM, previous)


def _exit_code(report: Report) -> int:
    if report.could_not_look:
        return EXIT_COULD_NOT_LOOK
    return EXIT_FINDINGS if report.has_errors else EXIT_FINE


def _say_waiting() -> None:
    click.echo("Waiting for another pins run in this workspace...", err=True)


def _say_kept(path: Path) -> None:
    click.echo(f"An interrupted write was settled; {path} keeps the edit made since.", err=True)
