"""A lock on a folder that leaves nothing in it, and that ends with its process."""

import os
import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path


@contextmanager
def lock_folder(folder: Path, on_wait: Callable[[], None]) -> Iterator[None]:
    with ExitStack() as stack:
        if not _lock_the_folder_itself(folder, on_wait, stack):
            stack.enter_context(lock_by_file(folder, on_wait))
        yield


@contextmanager
def lock_by_file(folder: Path, on_wait: Callable[[], None]) -> Iterator[None]:
    """For Windows and NFS, which can't lock a folder. It holds among one user's runs."""
    import hashlib

    from filelock import FileLock, Timeout
    from platformdirs import user_state_path

    # Not in the cache: runs with different caches must still meet here.
    locks = user_state_path("engine-pins", appauthor=False)
    locks.mkdir(parents=True, exist_ok=True)
    name = hashlib.sha256(os.fsencode(os.path.normcase(os.path.realpath(folder)))).hexdigest()
    lock = FileLock(locks / f"{name[:32]}.lock")
    try:
        lock.acquire(timeout=0)
    except Timeout:
        on_wait()
        lock.acquire()
    try:
        yield
    finally:
        lock.release()


def _lock_the_folder_itself(folder: Path, on_wait: Callable[[], None], stack: ExitStack) -> bool:
    if sys.platform == "win32":
        return False
    import fcntl

    descriptor = os.open(folder, os.O_RDONLY)
    stack.callback(os.close, descriptor)
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        on_wait()
        fcntl.flock(descriptor, fcntl.LOCK_EX)
    except OSError:
        return False
    return True
