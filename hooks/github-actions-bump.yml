# Copy to .github/workflows/pins-bump.yml, and set the repository variable PINS_SOURCE to where
# pins installs from. In the repository's settings, allow Actions to create pull requests.
# One that is opened with the job's own token starts no other workflow: for that, give the last
# step the token of an app.
name: pins bump

on:
  schedule:
    - cron: "43 5 * * 1"
  workflow_dispatch:

permissions:
  contents: write
  pull-requests: write

jobs:
  bump:
    runs-on: ubuntu-latest
    env:
      ENGINE: vllm
      PINS_SOURCE: ${{ vars.PINS_SOURCE }}
      PINS_CACHE_DIR: /tmp/pins-cache
    steps:
      - uses: actions/checkout@v4
        with:
          # uv may build a package to learn what it needs. That code must find no token.
          persist-credentials: false
      - uses: actions/setup-python@v5
        with:
          python-version: "3.12"
      - uses: actions/cache@v4
        with:
          path: /tmp/pins-cache
          key: pins-${{ github.run_id }}
          restore-keys: pins-
      - run: python -m pip install "$PINS_SOURCE"

      # If the workspace has a cut-off, add `--exclude-newer "$(date +%F)"` to both commands.
      - name: Find the newest release that needs no work by hand
        run: |
          pins outdated "$ENGINE" --format json > "$RUNNER_TEMP/outdated.json"
          echo "VERSION=$(jq -r '.packages[0].best // ""' "$RUNNER_TEMP/outdated.json")" >> "$GITHUB_ENV"
      - name: Bump
        if: env.VERSION != ''
        run: pins bump "$ENGINE" "$VERSION" --fix --report "$RUNNER_TEMP/report.md"
      - name: Open the pull request
        if: env.VERSION != ''
        env:
          GH_TOKEN: ${{ github.token }}
        run: |
          branch="pins/$ENGINE-$VERSION"
          gh auth setup-git
          if git ls-remote --exit-code --heads origin "$branch"; then exit 0; fi
          git switch --create "$branch"
          git add --all
          git -c user.name="github-actions[bot]" \
            -c user.email="github-actions[bot]@users.noreply.github.com" \
            commit --message "Bump $ENGINE to $VERSION"
          git push origin "$branch"
          gh pr create --head "$branch" --title "Bump $ENGINE to $VERSION" \
            --body-file "$RUNNER_TEMP/report.md"
