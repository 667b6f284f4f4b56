"""Replacing one file so that a reader sees the old bytes or the new, never a part.

`pins strip` starts many times in one build, so this module imports next to nothing.
"""

import os
import stat
import sys
import time
from contextlib import suppress
from pathlib import Path

# Short and many: a file that other runs keep reading is free only for moments.
_WINDOWS_RETRY_DELAYS = (0.01,) * 500


def write_file(path: Path, data: bytes) -> None:
    """Make the folders, write through symlinks and keep the mode. An OSError names `path`."""
    try:
        if os.path.exists(path) and not os.path.isfile(path):
            # A pipe or a device, such as /dev/stdout, must not be replaced.
            path.write_bytes(data)
            return
        target = Path(os.path.realpath(path))
        target.parent.mkdir(parents=True, exist_ok=True)
        draft = draft_path(target, os.urandom(8).hex())
        try:
            write_draft(draft, data, like=target)
            replace(draft, target)
        except BaseException:
            with suppress(OSError):
                draft.unlink()
            raise
    except OSError as error:
        raise OSError(error.errno, error.strerror, str(path)) from error


def draft_path(target: Path, token: str) -> Path:
    """Beside the target, because a rename is atomic only within one file system."""
    return target.with_name(f".pins-{token}.tmp")


def write_draft(draft: Path, data: bytes, *, like: Path, durable: bool = False) -> None:
    """Create a file with the mode and owner of `like`, or as the umask says if that is absent."""
    try:
        old = os.stat(like)
    except FileNotFoundError:
        old = None
    mode = 0o600 if old else 0o666
    with open(draft, "xb", opener=lambda name, flags: os.open(name, flags, mode)) as file:
        file.write(data)
        if durable:
            file.flush()
            os.fsync(file.fileno())
    if old:
        if sys.platform != "win32":
            with suppress(OSError):
                os.chown(draft, old.st_uid if os.geteuid() == 0 else -1, old.st_gid)
        os.chmod(draft, stat.S_IMODE(old.st_mode))


def replace(source: Path, target: Path) -> None:
    """Rename over `target`. Windows refuses that while another process has it open."""
    for delay in _WINDOWS_RETRY_DELAYS if os.name == "nt" else ():
        try:
            os.replace(source, target)
        except PermissionError:
            time.sleep(delay)
        else:
            return
    os.replace(source, target)
