# pre-commit never passes a deleted file to a hook, so both run on every commit.
- id: pins-check
  name: pins check
  description: Stop a commit whose locks are stale or conflict. Offline, and writes nothing.
  entry: pins check
  language: python
  pass_filenames: false
  always_run: true
  stages: [pre-commit, pre-merge-commit, pre-push, manual]
  minimum_pre_commit_version: "3.2.0"

- id: pins-compile
  name: pins compile
  description: Compile the locks whose inputs changed.
  entry: pins compile
  language: python
  pass_filenames: false
  always_run: true
  stages: [pre-commit, pre-merge-commit, manual]
  minimum_pre_commit_version: "3.2.0"
