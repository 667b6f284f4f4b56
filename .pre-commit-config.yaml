# These use the tools of the active environment: `pip install -e '.[test,lint]'`.
repos:
  - repo: local
    hooks:
      - id: pins-check
        name: pins check
        entry: pins check
        language: system
        pass_filenames: false
        always_run: true
      - id: ruff-check
        name: ruff check
        entry: ruff check --force-exclude
        language: system
        types: [python]
      - id: ruff-format
        name: ruff format
        entry: ruff format --force-exclude
        language: system
        types: [python]
