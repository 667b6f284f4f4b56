"""`pins list`."""

from typing import TYPE_CHECKING, Any

from engine_pins.cli.common import Invocation, Outcome, pins_command

if TYPE_CHECKING:
    from engine_pins.workspace.model import LockSpec, Workspace


@pins_command("list")
def command(run: Invocation) -> Outcome:
    """Show each lock with its backend, target and layers.

    As JSON, `groups` is a CI matrix: sets of locks that need nothing from each other.
    Pass a group's `locks` to `pins compile` or `pins check`.

    \b
    Example:
      pins list --format json
    """
    from engine_pins.cli.render import table
    from engine_pins.workspace.graph import independent_groups

    workspace, files = run.workspace()
    groups = independent_groups(workspace)
    rows = [
        (
            spec.depset,
            spec.backend,
            files.name(spec.output),
            str(spec.target),
            _layer(spec, workspace),
        )
        for group in groups
        for spec in group
    ]
    matrix = [
        {
            "name": f"{group[0].depset}-{group[0].backend}",
            "depsets": list(dict.fromkeys(spec.depset for spec in group)),
            "locks": [spec.output for spec in group],
        }
        for group in groups
    ]
    return Outcome(
        workspace.notes,
        table([("DEPSET", "BACKEND", "LOCK", "TARGET", "LAYER"), *rows]),
        data={"locks": [_fields(spec) for spec in workspace.locks], "groups": matrix},
        text_is_answer=True,
    )


def _layer(spec: "LockSpec", workspace: "Workspace") -> str:
    locks = workspace.by_output
    relations = (
        ("extends", spec.parents),
        ("subset of", [spec.subset_of] if spec.subset_of else []),
        ("after", spec.after),
    )
    return "; ".join(
        f"{relation} {', '.join(names)}"
        for relation, paths in relations
        if (names := [locks[path].depset for path in paths if path in locks])
    )


def _fields(spec: "LockSpec") -> dict[str, Any]:
    return {
        "depset": spec.depset,
        "backend": spec.backend,
        "path": spec.output,
        "source": spec.source,
        "python": spec.target.python,
        "platform": spec.target.platform,
        "accelerator": spec.target.accelerator,
        "extends": spec.parents,
        "subset_of": spec.subset_of,
        "requirements": spec.requirements,
        "constraints": spec.constraints,
        "repins": spec.repins,
        "bounds": spec.bounds,
        "overrides": (*spec.overrides, *spec.inherited_overrides),
    }
