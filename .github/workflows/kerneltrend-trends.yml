# Measures each push, keeps the results on the branch kerneltrend-data, and has the site updated.
name: kerneltrend trends

on:
  push:
    branches: ["main"]
  workflow_dispatch:

permissions: {}

env:
  KERNELTREND: "."

jobs:
  # In no concurrency group: one would cancel the waiting job of a quick push.
  measure:
    name: measure (${{ matrix.backend }})
    strategy:
      fail-fast: false
      matrix:
        include:
          - { backend: cpu, runner: ubuntu-latest, extra: "" }
    runs-on: ${{ matrix.runner }}
    permissions:
      actions: write # to start kerneltrend-site.yml
      contents: write
    steps:
      - uses: actions/checkout@v7
        with:
          submodules: recursive
      - name: Fetch the history # fetch-depth would fetch every result too
        run: |
          git fetch --depth=2147483647 --tags --prune --no-recurse-submodules origin \
            "$GITHUB_SHA" '+refs/heads/*:refs/remotes/origin/*' '^refs/heads/kerneltrend-data'
      - uses: actions/setup-python@v7
        with:
          python-version: "3.11"
      - name: Install
        env:
          EXTRA: ${{ matrix.extra }}
        run: |
          python -m venv "$RUNNER_TEMP/venv"
          echo "$RUNNER_TEMP/venv/bin" >> "$GITHUB_PATH"
          "$RUNNER_TEMP/venv/bin/pip" install "$KERNELTREND$EXTRA"
      - name: Measure
        id: measure
        env:
          BACKEND: ${{ matrix.backend }}
        run: kerneltrend run --backend "$BACKEND"
      - name: Push the results, failed cases too
        id: push
        if: always() && steps.measure.outcome != 'skipped'
        run: |
          kerneltrend sync "$RUNNER_TEMP/results" --only push
          kerneltrend sync --only push
      - name: Keep what could not be pushed
        if: always() && steps.push.outcome == 'failure'
        uses: actions/upload-artifact@v7
        with:
          name: kerneltrend-results-${{ strategy.job-index }}-${{ github.run_attempt }}
          path: ${{ runner.temp }}/results
      - name: Update the site
        if: ${{ !cancelled() }}
        env:
          GITHUB_TOKEN: ${{ github.token }}
          REQUEST: "{\"ref\": \"main\"}"
        run: |
          echo "Authorization: Bearer $GITHUB_TOKEN" |
            curl --fail --silent --show-error --retry 3 --header @- --data "$REQUEST" \
            "$GITHUB_API_URL/repos/$GITHUB_REPOSITORY/actions/workflows/kerneltrend-site.yml/dispatches"
