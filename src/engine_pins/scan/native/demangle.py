"""The qualified name in a C++ symbol."""

import re

_START = re.compile(r"_Z(?:T[VIST]|GV)?N[KRO]*")
_LENGTH = re.compile(r"\d+")


def demangle(symbol: str) -> str:
    """`c10::Error::what` for `_ZNK3c105Error4whatEv`: without parameters or template arguments."""
    start = _START.match(symbol)
    if not start:
        return symbol
    parts, position = [], start.end()
    while length := _LENGTH.match(symbol, position):
        position = length.end() + int(length[0])
        parts.append(symbol[length.end() : position])
    if parts and re.match(r"C[123]", symbol[position:]):
        parts.append(parts[-1])
    elif parts and re.match(r"D[012]", symbol[position:]):
        parts.append(f"~{parts[-1]}")
    # An operator's name is a code, which says less than the whole symbol.
    return "::".join(parts) if len(parts) > 1 else symbol
