"""Files that are shell in another syntax: Makefiles and systemd units."""

import re

from engine_pins.formats.shell_text import Traced
from engine_pins.formats.shell_words import split_words

# `$(if a,b)`, with one more level of brackets. `$(shell ...)` is a command, as it is to a shell.
_MAKE_FUNCTION = r"(?<!\$)\$\((?!shell )(?:[^()\n]|\([^()\n]*\))*+\)"


def makefile_as_shell(source: Traced) -> Traced:
    def braced(match: re.Match[str]) -> Traced:
        return Traced.at(f"${{{match[1]}}}", source.origins[match.start()])

    def computed(match: re.Match[str]) -> Traced:
        return Traced.unknown("", source.origins[match.start()])

    source = source.sub(r"(?<!\$)\$\((\w+)\)", braced).sub(r"\\\n", " ")
    source = source.sub(_MAKE_FUNCTION, computed).sub(r"\$\(shell ", "$(")
    # Make reads every assignment before it runs a recipe.
    settings, recipes = [], []
    for line in source.find_all(r".+"):
        if line.text.startswith("\t"):
            recipes.append(line.sub(r"\A\t[-@+\s]*", "").sub(r"\$\$", "$"))
        elif match := re.match(r"((?:export +)?)(\w+) *([:?+]?)= *([^#]*)", line.text):
            name, value = line.group(match, 2), line.group(match, 4).sub('"', '\\"')
            equals = Traced.at('+=" ' if match[3] == "+" else '="', name.origin)
            end = Traced.at('"', name.origin)
            settings.append(line.group(match, 1) + name + equals + value + end)
    return Traced.join([*settings, *recipes], "\n")


def unit_as_shell(source: Traced) -> Traced:
    lines = source.sub(r"(?m)^[ \t]*[#;].*\n", "").sub(r"\\\n", " ")
    lines = lines.sub(
        r"(?m)^[ \t]*(\w+)[ \t]*=[ \t]*", lambda m: Traced.at(f"{m[1]}=", lines.origins[m.start()])
    )
    exports = []
    for line in lines.find_all(r"(?m)(?<=^Environment=).+"):
        for word in split_words(line, {}) or ():
            if match := re.match(r"\w+=", word.text):
                quote = Traced.at("'", word.origin)
                value = quote + word[match.end() :].sub("'", "") + quote
                exports.append(Traced.at("export ", word.origin) + word.group(match) + value)
    commands = [line.sub(r"\A[-@+!:]+", "") for line in lines.find_all(r"(?m)(?<=^ExecStart=).+")]
    return Traced.join([*exports, *commands], "\n")
