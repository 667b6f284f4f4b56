"""The page that sends uv to one index's files for one package."""

from collections.abc import Callable, Iterable
from html import escape

from engine_pins.index.releases import File


def routed_page(files: Iterable[File], link_to: Callable[[str], str]) -> bytes:
    anchors = "".join(_anchor(file, link_to(file.url)) for file in files)
    return f"<!DOCTYPE html>\n<html><body>\n{anchors}</body></html>\n".encode(errors="replace")


def _anchor(file: File, url: str) -> str:
    metadata = None
    if file.metadata_sha256 is not None:
        metadata = f"sha256={file.metadata_sha256}" if file.metadata_sha256 else "true"
    attributes = {
        "href": f"{url}#sha256={file.sha256}" if file.sha256 else url,
        "data-requires-python": file.requires_python,
        "data-yanked": (file.yanked_reason or "") if file.yanked else None,
        "data-upload-time": file.upload_time.isoformat() if file.upload_time else None,
        "data-core-metadata": metadata,
    }
    written = (f'{key}="{escape(value)}"' for key, value in attributes.items() if value is not None)
    return f"<a {' '.join(written)}>{escape(file.filename)}</a><br>\n"
