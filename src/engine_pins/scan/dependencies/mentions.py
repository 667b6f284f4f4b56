"""What a file may import and use, by its text alone.

A lock holds hundreds of megabytes of source, and patterns read it fifty times faster than the
parser. They also find what stands in a docstring or behind a guard. So a mention is never a
finding: it says which files to parse.
"""

import re
from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

from engine_pins.python.source import absolute_name

_IMPORT = re.compile(
    r"[\n;:][ \t]*+(?:from[ \t]++([\w.]++)[ \t\\\r\n]*+)?import\b[ \t]*+"
    r"(\((?:[^)#]++|#[^\n]*+)*+\)|(?:[^\n;#\\]++|\\\r?\n)++)"
)
_COMMENT = re.compile(r"#[^\n]*")
_IMPORTED_NAME = re.compile(r"[\s\\(]*([\w.]+|\*)(?:\s+as\s+(\w+))?[\s\\)]*")
_BRACKETS = r"\((?:[^()]++|\((?:[^()]++|\([^()]*+\))*+\))*+\)"
_NOT_A_KEYWORD = re.compile(rf"""{_BRACKETS}|#.*|"[^"\n]*"|'[^'\n]*'""")
_DEFINITION = re.compile(r"\n(?:def|async def|class) +([A-Za-z]\w*)")
_FUNCTION = re.compile(r"(?m)^( *)(?:async )?def .*(?:\n(?:\1[ )].*)?$)*+")
_BINDING = re.compile(r"\n(?:(?:def|async def|class) +(\w+)|(\w++)(?:: [^=\n#]+)? = )")
_UNCONDITIONAL_IMPORT = re.compile(r"\n(?:from|import) [^(\n]*+(?:\((?:[^)#]++|#[^\n]*+)*+\))?")
_DELETION = re.compile(r"del (\([^)]*\)|(?:[^\n\\]|\\\n)+)")
_NOT_PLAIN = ("\nraise ", "modules[", "del globals", "del vars", "globals().pop", '"""', "'''")
_NOT_CODE = re.compile(
    r"""#[^\n]*|(?P<formatted>f[rR]?)?(?P<quotes>\"\"\"|'''|["'])(?:[^\\]|\\.)*?(?P=quotes)""",
    re.DOTALL,
)
_KEYWORD = re.compile(r"(?:^|,)\s*+(\w+)\s*=(?!=)")


class ImportMention(NamedTuple):
    """One name of an import statement."""

    module: str
    name: str
    """Empty for the module itself."""
    alias: str
    """The variable that it binds, if any."""
    value: str
    """The dotted name of what that variable holds."""
    is_unconditional: bool


class UseMention(NamedTuple):
    """A dotted name that starts at an imported variable."""

    attributes: str
    """What follows the variable, such as `.nn.Linear`."""
    keywords: list[str]
    """Those that it is called with."""


def without_docstrings(text: str) -> str:
    """As it is, where a quote may be part of a string of another kind."""
    for quotes, other in (('"""', "'"), ("'''", '"')):
        parts = text.split(quotes)
        is_plain = len(parts) % 2 and not any(
            part.endswith((other, "#", "# ")) for part in parts[::2]
        )
        if is_plain:
            text = '""'.join(parts[::2])
    return text


def code_only(text: str) -> str:
    """Without comments and strings, but for f-strings. It is too slow to do for every file."""
    return _NOT_CODE.sub(lambda found: found[0] if found["formatted"] else "", text)


def without_function_bodies(code: str) -> str:
    """Of what `code_only` gives."""
    return _FUNCTION.sub(lambda function: function[0].partition(":\n")[0], code)


def import_mentions(text: str, package: str) -> Iterator[ImportMention]:
    """`package` is where the file's relative imports start."""
    for statement in _import_statements(f"\n{text}"):
        origin, listing = statement.groups()
        is_unconditional = statement[0].startswith(("\nfrom", "\nimport"))
        for item in _COMMENT.sub("", listing).split(","):
            imported = _IMPORTED_NAME.fullmatch(item)
            if not imported:
                continue
            name, alias = imported.groups()
            if not origin:
                value = name if alias else name.partition(".")[0]
                yield ImportMention(name, "", alias or value, value, is_unconditional)
                continue
            module, name = absolute_name(origin, package), name.strip("*")
            yield ImportMention(module, name, alias or name, f"{module}.{name}", is_unconditional)


def _import_statements(text: str) -> Iterator[re.Match[str]]:
    """Skips to each `import`, since plain text is found far faster than a pattern."""
    position = 0
    while (word := text.find("import", position)) >= 0:
        line_start = text.rfind("\n", 0, word)
        line_above = text.rfind("\n", 0, line_start)  # A backslash may put `from` there.
        statement = _IMPORT.search(text, max(position, line_above))
        if statement is None:
            return
        yield statement
        position = statement.end()


def use_mentions(text: str, alias: str) -> Iterator[UseMention]:
    if f"{alias}." not in text and f"{alias}(" not in text:
        return
    for attributes, arguments in dict.fromkeys(_uses_of(alias).findall(text)):
        keywords = []
        if "=" in arguments:
            keywords = _KEYWORD.findall(_NOT_A_KEYWORD.sub("", arguments[1:]))
        yield UseMention(attributes, keywords)


@lru_cache(maxsize=8192)
def _uses_of(alias: str) -> re.Pattern[str]:
    # A pattern that starts with plain text is searched for far faster than one that starts `\b`.
    return re.compile(rf"{alias}(?<![\w.]{alias})(?=[.(])((?:\.\w+)*+)(?=({_BRACKETS})?)")


def defined_names(text: str) -> list[str]:
    """The public functions and classes at the top of a module."""
    return _DEFINITION.findall(f"\n{text}")


def plainly_bound(text: str) -> frozenset[str]:
    """Names that the module surely has: it binds them outside any block, and never drops them."""
    code = "\n" + without_docstrings(text)
    if any(idiom in code for idiom in _NOT_PLAIN):
        return frozenset()
    names = {defined or assigned for defined, assigned in _BINDING.findall(code)}
    for statement in _UNCONDITIONAL_IMPORT.findall(code):
        names.update(mention.alias for mention in import_mentions(statement, ""))
    for statement in _DELETION.findall(code):
        names.difference_update(re.findall(r"\w+", statement))
    return frozenset(names)
