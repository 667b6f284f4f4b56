"""`pins cache`."""

import os

import click

from engine_pins.cli.common import Invocation, Outcome, pins_command


@pins_command("cache")
@click.argument("action", type=click.Choice(["dir", "prune", "clean"]))
def command(run: Invocation, action: str) -> Outcome:
    """Show the cache's folder, remove its old entries, or remove them all.

    Old entries also go by themselves. uv's own cache is left alone.

    \b
    Example:
      pins cache prune
    """
    from engine_pins.index.cache import Cache, cache_folder

    cache = Cache(cache_folder(os.environ))
    folder = str(cache.folder)
    if action == "dir":
        return Outcome(text=folder, data={"dir": folder}, text_is_answer=True)

    removed = cache.prune() if action == "prune" else cache.clean()
    noun = "entry" if removed.entries == 1 else "entries"
    return Outcome(
        summary=f"Removed {removed.entries} {noun} ({removed.size / 1e6:.1f} MB) from {folder}.",
        data={"dir": folder, "removed": removed.entries, "bytes": removed.size},
    )
