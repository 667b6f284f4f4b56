"""Runs `pins` in a fork of a process that has already imported it.

Each run is still a process of its own, with its own folder, environment and streams. Importing
would otherwise be most of the suite's time.
"""

import atexit
import gc
import importlib
import json
import os
import pkgutil
import runpy
import subprocess
import sys
import tempfile
from pathlib import Path

_idle_servers = []


def run_forked(arguments, folder, environment):
    """The exit code, stdout and stderr. Threads may call it side by side."""
    try:
        server = _idle_servers.pop()
    except IndexError:
        server = _start_server()
    with tempfile.TemporaryDirectory() as scratch:
        streams = [os.path.join(scratch, name) for name in ("stdout", "stderr")]
        print(json.dumps([arguments, str(folder), environment, streams]), file=server.stdin)
        server.stdin.flush()
        code = int(server.stdout.readline())
        _idle_servers.append(server)
        return code, *(Path(stream).read_text(encoding="utf-8") for stream in streams)


def _start_server():
    command = [sys.executable, "-P", __file__]
    server = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)
    atexit.register(server.communicate)
    return server


def _import_everything():
    package = importlib.import_module("engine_pins")
    for module in pkgutil.walk_packages(package.__path__, "engine_pins."):
        if not module.name.endswith("__main__"):
            importlib.import_module(module.name)
    gc.freeze()


def _become_pins(arguments, folder, environment, streams):
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    for descriptor, path in enumerate(streams, start=1):
        os.dup2(os.open(path, os.O_WRONLY | os.O_CREAT | os.O_APPEND), descriptor)
    os.chdir(folder)
    os.environ.clear()
    os.environ.update(environment)
    tempfile.tempdir = None
    sys.argv[1:] = arguments
    runpy.run_module("engine_pins", run_name="__main__")
    sys.exit()


def _serve():
    _import_everything()
    for request in sys.stdin:
        child = os.fork()
        if child == 0:
            _become_pins(*json.loads(request))
        _, status = os.waitpid(child, 0)
        print(os.waitstatus_to_exitcode(status), flush=True)


if __name__ == "__main__":
    _serve()
