"""Small wheels and sdists. The same arguments give the same bytes."""

import base64
import gzip
import hashlib
import io
import re
import tarfile
import zipfile
from textwrap import dedent

from packaging.tags import parse_tag

# Lets uv build an sdist with nothing to download.
PYPROJECT = """
[build-system]
requires = []
build-backend = "backend"
backend-path = ["_build"]
"""
BACKEND = """
import pathlib, shutil

def build_wheel(wheel_directory, config_settings=None, metadata_directory=None):
    [wheel] = pathlib.Path(__file__).parent.glob("*.whl")
    shutil.copy(wheel, wheel_directory)
    return wheel.name
"""


def stem(name, version):
    return f"{re.sub(r'[-_.]+', '_', name).lower()}-{version}"


def core_metadata(name, version, requires=(), python=None, extras=(), dynamic=False):
    in_markers = re.findall(r"""extra\s*==\s*['"]([^'"]+)""", " ".join(requires))
    lines = ["Metadata-Version: 2.3", f"Name: {name}", f"Version: {version}"]
    lines += [f"Requires-Python: {python}"] if python else []
    if dynamic:
        lines.append("Dynamic: Requires-Dist")
    else:
        lines += [f"Provides-Extra: {extra}" for extra in dict.fromkeys([*extras, *in_markers])]
        lines += [f"Requires-Dist: {requirement}" for requirement in requires]
    return "\n".join([*lines, ""]).encode()


def build_wheel(name, version, metadata, files, tag="py3-none-any"):
    info = f"{stem(name, version)}.dist-info"
    tags = "".join(sorted(f"Tag: {each}\n" for each in parse_tag(tag)))
    members = {
        **_as_bytes(files),
        f"{info}/METADATA": metadata,
        f"{info}/WHEEL": f"Wheel-Version: 1.0\nRoot-Is-Purelib: true\n{tags}".encode(),
    }
    record = [f"{path},sha256={_digest(data)},{len(data)}\n" for path, data in members.items()]
    members[f"{info}/RECORD"] = "".join([*record, f"{info}/RECORD,,\n"]).encode()
    return build_zip(members)


def build_sdist(name, version, metadata, files, wheel):
    """An sdist that builds to `wheel`."""
    members = {
        "PKG-INFO": metadata,
        "pyproject.toml": PYPROJECT,
        "_build/backend.py": BACKEND,
        f"_build/{stem(name, version)}-py3-none-any.whl": wheel,
        **files,
    }
    return build_tar({f"{stem(name, version)}/{path}": data for path, data in members.items()})


def build_zip(members, compression=zipfile.ZIP_DEFLATED):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for path, data in _as_bytes(members).items():
            archive.writestr(zipfile.ZipInfo(path), data, compression)
    return buffer.getvalue()


def build_tar(members):
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode="w") as archive:
        for path, data in _as_bytes(members).items():
            member = tarfile.TarInfo(path)
            member.size, member.mtime = len(data), 1_700_000_000
            archive.addfile(member, io.BytesIO(data))
    return gzip.compress(buffer.getvalue(), mtime=0)


def _as_bytes(files):
    return {
        path: data if isinstance(data, bytes) else dedent(data).lstrip("\n").encode()
        for path, data in files.items()
    }


def _digest(data):
    return base64.urlsafe_b64encode(hashlib.sha256(data).digest()).rstrip(b"=").decode()
