"""What a lock is for: a Python version, a platform in uv's spelling, and an accelerator."""

import re
from dataclasses import dataclass

# sys_platform, platform_system and os_name, by a word in the platform's name.
SYSTEMS = {
    "android": ("android", "Android", "posix"),
    "ios": ("ios", "iOS", "posix"),
    "linux": ("linux", "Linux", "posix"),
    "darwin": ("darwin", "Darwin", "posix"),
    "macos": ("darwin", "Darwin", "posix"),
    "windows": ("win32", "Windows", "nt"),
    "pyodide": ("emscripten", "Emscripten", "posix"),
}
LATE_PATCH = 99
"""Stands in for an unknown patch level: it is past any that a marker names."""
ACCELERATOR = r"cpu|xpu|cu\d+|rocm\d[\d.]*"
USUAL_PLATFORM = "x86_64-manylinux_2_40"
"""Where engines run, for a lock that names no platform."""
_UV_DEFAULT_GLIBC = (2, 28)


@dataclass(frozen=True, slots=True)
class Target:
    """A field is None where the lock's source doesn't say, as in a universal lock."""

    python: str | None = None
    platform: str | None = None
    accelerator: str | None = None

    def __str__(self) -> str:
        parts = (self.python and f"Python {self.python}", self.platform, self.accelerator)
        return ", ".join(part for part in parts if part) or "any target"

    @property
    def system(self) -> str | None:
        """The `sys_platform` value."""
        return self.environment().get("sys_platform")

    @property
    def machine(self) -> str | None:
        """The `platform_machine` value."""
        return self.environment().get("platform_machine")

    @property
    def glibc(self) -> tuple[int, int] | None:
        if not self.platform or self.system != "linux" or "musl" in self.platform:
            return None
        if named := re.search(r"manylinux_(\d+)_(\d+)", self.platform):
            return int(named[1]), int(named[2])
        return (2, 17) if "manylinux2014" in self.platform else _UV_DEFAULT_GLIBC

    def environment(self) -> dict[str, str]:
        """The marker variables that this target fixes, and no others."""
        values: dict[str, str] = {}
        if self.python:
            parts = [*self.python.split("."), "0", "0"]
            values["python_version"] = ".".join(parts[:2])
            values["python_full_version"] = values["implementation_version"] = ".".join(parts[:3])
            values["implementation_name"] = "cpython"
            values["platform_python_implementation"] = "CPython"
        names = next((SYSTEMS[word] for word in SYSTEMS if word in (self.platform or "")), None)
        if self.platform and names:
            values["sys_platform"], values["platform_system"], values["os_name"] = names
            values["platform_machine"] = _machine(self.platform, names[0])
        return values


def _machine(platform: str, system: str) -> str:
    default = "aarch64" if system == "darwin" else "x86_64"
    processor = platform.split("-")[0] if "-" in platform else default
    if system == "win32":
        return {"x86_64": "AMD64", "aarch64": "ARM64", "i686": "x86"}.get(processor, processor)
    return "arm64" if processor == "aarch64" and system in ("darwin", "ios") else processor
