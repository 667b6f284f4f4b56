"""Replay the code changes of real engine bumps: what does `pins scan` foresee, and what is false?

    python benchmarks/replay_code.py 'clones/{owner}/{name}' [WORD...]

The commits and their labels are in replay_code.toml. Needs the package index and a clone of each
repository, which is only read. Only the Python and patch files are checked out, so the engine is
the one package that is scanned.

    hunks       runs of changed lines in Python files and notebooks of the parent
    knowable    those that mend a use which the two releases' source shows to be broken
    foreseen    those of them that have a finding on their lines
    on parent   errors in the parent against its own engine, with how many are not shown to be real
    on commit   the same for the finished commit against the new engine
"""

import argparse
import json
import subprocess
import sys
import tempfile
import tomllib
from dataclasses import dataclass, field
from pathlib import Path

from replay import Finding, Hunk, git, parse_diff, points_at, print_row

CODE_FILES = ("*.py", "*.ipynb")
PATCH_FILES = ("*.patch", "*.diff")
CODES = ("broken-import", "broken-call", "broken-subclass", "stale-patch", "removed-field")
HEADINGS = (
    *("repository", "commit", "bump", "hunks", "knowable", "foreseen"),
    *("on parent", "false", "on commit", "false"),
)


@dataclass(frozen=True)
class Case:
    """One real bump, with its labels."""

    repository: str
    commit: str
    engine: str
    old: str
    new: str
    knowable: dict[str, list[int]] = field(default_factory=dict)
    """For each file, the first line in the parent of each knowable hunk."""
    real_errors: dict[str, str] = field(default_factory=dict)
    """For each file whose errors are right, the reason."""

    def is_knowable(self, hunk: Hunk) -> bool:
        return hunk.start in self.knowable.get(hunk.path, ())


def scan(clone: Path, revision: str, *options: str) -> list[Finding]:
    """The findings on the code of one revision."""
    with tempfile.TemporaryDirectory(prefix="pins-replay-") as scratch:
        folder = Path(scratch)
        git(folder, "clone", "--quiet", "--shared", "--no-checkout", str(clone), ".")
        for pattern in (*CODE_FILES, *PATCH_FILES):
            git(
                folder,
                "checkout",
                git(clone, "rev-parse", revision).strip(),
                "--",
                pattern,
                check=False,
            )
        command = [sys.executable, "-m", "engine_pins", "scan", "--format=json", *options]
        done = subprocess.run(command, cwd=folder, capture_output=True, check=False)
    if done.returncode not in (0, 1):
        sys.exit(f"pins could not scan {clone} at {revision}:\n{done.stdout.decode()}")
    return [found for found in json.loads(done.stdout)["findings"] if found["code"] in CODES]


def replay(case: Case, clone: Path, show_details: bool) -> list[int]:
    parent = f"{case.commit}^"
    old, new = f"{case.engine}=={case.old}", f"{case.engine}=={case.new}"
    hunks = parse_diff(
        git(clone, "diff", "--diff-filter=M", parent, case.commit, "--", *CODE_FILES)
    )
    findings = scan(clone, parent, "--with", new, "--from", old)
    knowable = list(filter(case.is_knowable, hunks))
    missed = [hunk for hunk in knowable if not any(points_at(each, hunk) for each in findings)]
    details = [f"missed {hunk.path}:{hunk.start}" for hunk in missed]
    details += (f"found {describe(finding)}" for finding in findings)
    row = [len(hunks), len(knowable), len(knowable) - len(missed)]
    for revision, release in ((parent, old), (case.commit, new)):
        errors = [
            each for each in scan(clone, revision, "--with", release) if each["severity"] == "error"
        ]
        false = [error for error in errors if error["path"] not in case.real_errors]
        details += (f"false against {release}: {describe(error)}" for error in false)
        row += [len(errors), len(false)]
    print_row(case.repository, case.commit, f"{case.engine} {case.old} to {case.new}", *row)
    for line in details if show_details else ():
        print(f"    {line}", flush=True)
    return row


def describe(finding: Finding) -> str:
    place = f"{finding['path']}:{finding['line']}"
    return f"{place}: {finding['severity']}[{finding['code']}] {finding['message']}"


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("clones", help="a clone's path, which may hold {owner} and {name}")
    parser.add_argument("words", nargs="*", help="only the commits that one of these is a part of")
    parser.add_argument("--details", action="store_true", help="show each miss and finding")
    options = parser.parse_args()

    print_row(*HEADINGS)
    print_row(*["---"] * len(HEADINGS))
    rows = []
    for table in tomllib.loads(Path(__file__).with_suffix(".toml").read_text("utf-8"))["bump"]:
        case = Case(**table)
        owner, _, name = case.repository.partition("/")
        clone = Path(options.clones.format(owner=owner, name=name)).resolve()
        label = f"{case.repository} {case.commit}"
        if options.words and not any(word in label for word in options.words):
            continue
        if clone.exists():
            rows.append(replay(case, clone, options.details))
        else:
            print(f"skipped {case.repository}: there is no {clone}", file=sys.stderr)
    print_row("all", "", "", *map(sum, zip(*rows, strict=True)))


if __name__ == "__main__":
    main()
