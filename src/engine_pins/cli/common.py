"""What every command shares: its options, its output and its exit code."""

import functools
import os
import signal
import sys
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, chdir, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import click

from engine_pins.findings import CouldNotLook, InputError, Report, bad_input
from engine_pins.progress import Progress, no_progress

if TYPE_CHECKING:
    from engine_pins.workspace.files import Files
    from engine_pins.workspace.model import Workspace

EXIT_FINE, EXIT_FINDINGS, EXIT_BAD_INPUT, EXIT_COULD_NOT_LOOK, EXIT_INTERRUPTED = 0, 1, 2, 3, 130


class Outcome(NamedTuple):
    """What a command has to show."""

    report: Report = Report()
    text: str = ""
    """Shown above the findings, except as JSON."""
    summary: str = ""
    """Shown below them."""
    data: Mapping[str, Any] = {}
    """This command's own JSON fields."""
    patch: bytes | None = None
    """What `--diff` asked for. It has stdout to itself, and the rest goes to stderr."""
    text_is_answer: bool = False
    """The text is what was asked for, such as a list, so `--quiet` keeps it."""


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
        self.written: tuple[Path, ...] = ()
        """What `write` has written, which the output names however the command ends."""
        self.recovered: tuple[Path, ...] = ()
        """What was written to finish the write of a run that was killed."""
        self.interrupted = False
        self._write_has_begun = False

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
            self.become_writer()
        files = Files(self.root)
        workspace = load_workspace(files, self.config)
        if required and not workspace.locks:
            unusable = (f"{item.what}: {item.why}" for item in workspace.notes.unchecked)
            message = "\n".join(["found no configuration and no lock to work on", *unusable])
            raise InputError.at(None, None, message, "`pins init` starts a configuration")
        return workspace, files

    def become_writer(self) -> None:
        """Wait for other writers, and finish a write that was cut short."""
        from engine_pins.workspace.transaction import exclusive, recover

        self.stack.enter_context(exclusive(self.root, on_wait=_say_waiting))
        recovery = recover(self.root)
        self.recovered += recovery.written
        for path in recovery.kept:
            click.echo(f"An interrupted write was finished; {path} keeps your edit.", err=True)

    def write(self, files: "Files") -> tuple[Path, ...]:
        """Write the staged files, all or none. From here on, a signal lets the command finish."""
        from engine_pins.workspace.transaction import write_all

        self._write_has_begun = True
        written = write_all(files)
        self.written += written
        return written

    @property
    def nothing_written(self) -> str:
        """The sentence for a command that wrote no file of its own."""
        return "Nothing else was written." if self.recovered else "Nothing was written."

    def on_signal(self, number: int, frame: object) -> None:
        """Stop, unless that would hide which files were written."""
        self.interrupted = True
        if not self._write_has_begun:
            raise KeyboardInterrupt

    @functools.cached_property
    def progress(self) -> Progress:
        from engine_pins.cli.progress import progress_display

        return no_progress if self.quiet else self.stack.enter_context(progress_display())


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


def _run(function: Callable[[Invocation], Outcome], run: Invocation) -> int:
    with _signals_sent_to(run):
        outcome, code, failed = _attempt(function, run)
        written = Report(written=run.recovered + run.written)
        outcome = outcome._replace(report=written + outcome.report)
        if outcome != Outcome() or run.format == "json":
            from engine_pins.cli.render import emit

            emit(outcome, run, failed=failed)
    return EXIT_INTERRUPTED if run.interrupted else code


def _attempt(
    function: Callable[[Invocation], Outcome], run: Invocation
) -> tuple[Outcome, int, bool]:
    """The outcome, the exit code, and whether the command failed to reach its end."""
    if run.verbose:
        from engine_pins.cli.log import show_log

        run.stack.enter_context(show_log())
    try:
        with run.stack:
            outcome = function(run)
    except InputError as error:
        return Outcome(Report(error.problems)), EXIT_BAD_INPUT, True
    except CouldNotLook as error:
        return Outcome(Report(unchecked=(error.unchecked,))), EXIT_COULD_NOT_LOOK, True
    except BrokenPipeError:
        raise
    except OSError as error:
        path = Path(os.path.abspath(error.filename)) if isinstance(error.filename, str) else None
        problem = bad_input(path, None, error.strerror or str(error))
        return Outcome(Report((problem,))), EXIT_BAD_INPUT, True
    except KeyboardInterrupt:
        return Outcome(summary="Interrupted."), EXIT_INTERRUPTED, True
    return outcome, _exit_code(outcome.report), False


@contextmanager
def _signals_sent_to(run: Invocation) -> Iterator[None]:
    """SIGTERM too: a CI runner cancels a job with it, which would leave uv running."""
    with ExitStack() as stack:
        for number in (signal.SIGINT, signal.SIGTERM):
            if signal.getsignal(number) != signal.SIG_IGN:
                stack.callback(signal.signal, number, signal.signal(number, run.on_signal))
        yield


def _exit_code(report: Report) -> int:
    if any((item.code, item.severity) == ("bad-input", "error") for item in report.findings):
        return EXIT_BAD_INPUT
    if report.could_not_look:
        return EXIT_COULD_NOT_LOOK
    return EXIT_FINDINGS if report.has_errors else EXIT_FINE


def _say_waiting() -> None:
    click.echo("Waiting for another pins run in this workspace...", err=True)
