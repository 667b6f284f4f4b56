"""How much of an archive is read before it is refused. Real ones stay far below."""

MAX_MEMBERS = 250_000
MAX_LISTING_BYTES = 32 * 1024**2
MAX_MEMBER_BYTES = 64 * 1024**2
"""Unpacked, for a member that is read. Larger ones are listed as usual."""
MAX_SDIST_BYTES = 2000 * 1024**2
"""Unpacked, in all."""


def check_member_count(count: int) -> None:
    if count > MAX_MEMBERS:
        raise OverflowError(f"it has over the limit of {MAX_MEMBERS:,} files")
