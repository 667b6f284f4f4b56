"""The manual's examples run, and its links and commands exist."""

import re
import shlex
import shutil
import subprocess

import click
import pytest
from support.shared import REPOSITORY

from engine_pins.cli.main import COMMANDS, main
from engine_pins.workspace.codes import CODES

PAGES = [REPOSITORY / "README.md", *sorted(REPOSITORY.glob("docs/*.md"))]
PAGES.append(REPOSITORY / "CONTRIBUTING.md")
TUTORIAL = REPOSITORY / "docs/tutorial.md"


def blocks(page, language):
    return re.findall(rf"(?ms)^ *```{language}\n(.*?)^ *```", page.read_text("utf-8"))


def pages_with(language):
    pages = [page for page in PAGES if page != TUTORIAL and blocks(page, language)]
    return pytest.mark.parametrize("page", pages, ids=lambda page: page.name)


def shows(expected, output):
    """Line for line but for spacing; a line of `...` stands for any lines."""
    lines = [" ".join(line.split()) for line in expected.splitlines() if line.strip()]
    pattern = "".join("(?:.*\n)*" if line == "..." else re.escape(line) + "\n" for line in lines)
    actual = "".join(" ".join(line.split()) + "\n" for line in output.splitlines() if line.strip())
    return re.search(f"(?m)^{pattern}", actual) is not None


def shell(command, project):
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
    return subprocess.run(["sh", "-c", command], cwd=project.root, text=True, **pipes).stdout


def assert_parses(line):
    name, *arguments = shlex.split(re.split(r" (?:&&|[|>#]) ", line)[0])[1:]
    command = main.get_command(click.Context(main), name)
    known = {option for parameter in command.params for option in parameter.opts} | {"--help"}
    assert {word.partition("=")[0] for word in arguments if re.match(r"--?\w", word)} <= known, line


def assert_prints_what_it_shows(block, project):
    for command, expected in re.findall(r"(?m)^\$ (.*)\n((?:[^$].*\n|\n)*)", block):
        output = shell(command, project)
        assert shows(expected, output), f"{command}\n{output}"


@pytest.mark.network
def test_the_tutorial_runs_in_an_empty_folder(project):
    steps = re.findall(r"(?ms)^```(sh|console)\n(.*?)^```", TUTORIAL.read_text("utf-8"))
    assert steps
    for language, block in steps:
        if language == "sh":
            assert shell(block, project) == ""
        else:
            assert_prints_what_it_shows(block, project)


@pytest.mark.network
@pages_with("console")
def test_console_examples_print_what_the_page_shows(page, project):
    for folder in ("depsets", "overrides"):
        shutil.copytree(REPOSITORY / folder, project.root / folder)
    for block in blocks(page, "console"):
        assert_prints_what_it_shows(block, project)


@pytest.mark.network
def test_the_readmes_bump_prints_what_it_shows(project):
    command = blocks(PAGES[0], "sh")[0].rpartition("/")[2].strip()
    output = shell(f"{command} -C {shlex.quote(str(REPOSITORY))}", project)
    assert shows(blocks(PAGES[0], "text")[0], output), output
    assert "error[" not in output


def test_ci_runs_the_readmes_test_command():
    assert blocks(PAGES[0], "sh")[1].strip() in (REPOSITORY / ".ci/run").read_text()


def test_every_command_in_the_manual_has_the_options_shown():
    pattern = rf"(?m)(?:`|^ *(?:\$ |- )?)(pins (?:{'|'.join(COMMANDS)}) [^`\n\\]*)"
    helps = [main.get_command(click.Context(main), name).help for name in COMMANDS]
    texts = [*helps, *(page.read_text("utf-8") for page in PAGES)]
    lines = [line for text in texts for line in re.findall(pattern, text)]
    assert len(lines) > len(COMMANDS)
    for line in lines:
        assert_parses(line)


def test_every_finding_code_has_a_section():
    assert (
        tuple(re.findall(r"(?m)^### (.*)", (REPOSITORY / "docs/findings.md").read_text())) == CODES
    )


def test_links_lead_somewhere():
    for page in PAGES:
        for target, anchor in re.findall(r"\]\(([^):#]*)(?:#([^)]+))?\)", page.read_text("utf-8")):
            path = page.parent / target if target else page
            assert path.exists(), f"{page.name}: {target}"
            if anchor:
                titles = re.findall(r"(?m)^#+ (.*)", path.read_text("utf-8"))
                slugs = [
                    re.sub(r"[^\w -]", "", title).lower().replace(" ", "-") for title in titles
                ]
                assert anchor in slugs, f"{page.name}: {target}#{anchor}"


def test_the_example_of_a_new_check_finds_a_prerelease(project):
    from engine_pins.checks.run import run_checks
    from engine_pins.checks.scope import read_scope
    from engine_pins.workspace.discover import load_workspace
    from engine_pins.workspace.files import Files

    example = {}
    exec(blocks(REPOSITORY / "docs/architecture.md", "python")[0], example)
    config = '[depsets.app]\nrequirements = ["app.in"]\noutput = "app.txt"\nhashes = false\n'
    project.write({"depsets/pins.toml": config, "app.in": "app", "app.txt": "app==1rc1"})
    files = Files(project.root)

    report = run_checks(read_scope(load_workspace(files), files), [example["check_prereleases"]])

    assert [finding.message for finding in report.findings] == ["app==1rc1 is in app.txt"]
