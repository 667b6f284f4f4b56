# Copy to .github/workflows/pins.yml, and set the repository variable PINS_SOURCE to where
# pins installs from, such as git+https://git.example/engine-pins@v0.2.0.
name: pins

on:
  pull_request:
  schedule:
    # A yanked release or a replaced file arrives without a commit.
    - cron: "17 5 * * 1"

permissions:
  contents: read

jobs:
  check:
    runs-on: ubuntu-latest
    env:
      PINS_SOURCE: ${{ vars.PINS_SOURCE }}
      PINS_CACHE_DIR: /tmp/pins-cache
    steps:
      - uses: actions/checkout@v4
        with:
          fetch-depth: 2
      - uses: actions/setup-python@v5
        with:
          python-version: "3.12"
      - uses: actions/cache@v4
        with:
          path: /tmp/pins-cache
          key: pins-${{ github.run_id }}
          restore-keys: pins-
      - run: python -m pip install "$PINS_SOURCE"

      - name: Show what moved
        if: github.event_name == 'pull_request'
        run: pins diff --base HEAD^1
      # Each finding becomes an annotation on its file and line.
      - name: Check the locks against their inputs and the index
        run: pins check --deep --format github
