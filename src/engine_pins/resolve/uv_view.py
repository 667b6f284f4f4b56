"""A view of the indexes as the arguments of a `uv pip compile` that reads no other settings."""

from pathlib import Path
from typing import Any

from engine_pins.index.view import IndexView, PackageIndex


def view_arguments(view: IndexView, folder: Path, routed: Path | None = None) -> list[str]:
    """`folder` takes a file that may hold logins. `routed` is an index of the routed packages."""
    arguments = [f"--index-strategy={view.strategy}"]
    if view.no_index:
        arguments.append("--no-index")
    if view.torch_backend:
        arguments.append(f"--torch-backend={view.torch_backend}")
    if view.cutoff:
        arguments.append(f"--exclude-newer={view.cutoff}")
    cutoffs = dict(view.package_cutoffs)
    if routed and view.cutoff:
        # The cut-off is already applied to them, and their index may have no upload times.
        cutoffs |= dict.fromkeys(view.routes)
    for package, cutoff in sorted(cutoffs.items()):
        arguments.append(f"--exclude-newer-package={package}={cutoff or 'false'}")
    arguments += [f"--only-binary={name}" for name in view.only_binary]
    arguments += [f"--no-binary={name}" for name in view.no_binary]
    arguments += [f"--allow-insecure-host={host}" for host in view.insecure_hosts]
    return [*arguments, f"--config-file={_write_config(view, folder, routed)}"]


def view_variables(view: IndexView) -> dict[str, str]:
    certificate = {"SSL_CERT_FILE": view.certificate} if view.certificate else {}
    return {**certificate, **view.variables}


def _write_config(view: IndexView, folder: Path, routed: Path | None) -> Path:
    """There an index keeps all its settings, and its password is in no list of processes."""
    import tomlkit

    indexes: list[dict[str, Any]] = [{"url": routed.as_uri()}] if routed else []
    links = []
    for index in view.indexes:
        if index.role == "find-links":
            links.append(index.url)
        elif index.url is not None:
            indexes.append(_table(index))
    proxies = [it for it in view.proxies if it.origin and isinstance(it.origin.place, Path)]
    settings = {
        **view.settings,
        "index": indexes,
        "find-links": links,
        "proxy-index": [_table(proxy) for proxy in proxies],
    }
    path = folder / "pins-uv.toml"
    given = {key: value for key, value in settings.items() if value not in ([], {})}
    path.write_text(tomlkit.dumps(given), "utf-8")
    return path


def _table(index: PackageIndex) -> dict[str, Any]:
    table = {"url": index.url, **index.table}
    return {**table, "default": True} if index.role == "default" else table
