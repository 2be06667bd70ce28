<% from "steps.yml" import install with context %>
# Measures each push, keeps the results on the branch kerneltrend-data, and publishes the site.
name: kerneltrend trends

on:
  push:
    branches: [<{ trunk | literal | quoted }>]
  workflow_dispatch:

permissions: {}

env:
  KERNELTREND: <{ source | quoted }>

jobs:
  # In no concurrency group: one would cancel the waiting job of a quick push.
  measure:
    name: measure (${{ matrix.backend }})
    strategy:
      fail-fast: false
      matrix:
        include:
          - { backend: cpu, runner: ubuntu-latest, extra: "" }
          <{ "" if gpu else "# " }>- { backend: cuda, runner: [self-hosted, gpu], extra: "[<{ gpu or "cuda13" }>]" }
    runs-on: ${{ matrix.runner }}
    permissions:
      contents: write
    steps:
      - uses: actions/checkout@v7
        with:
          fetch-depth: 0
<{ install("${{ matrix.extra }}", install_project) | trim("\n") }>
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

  # One at a time, each from the newest commit and results, so that no older site ends on top.
  publish:
    needs: measure
    if: ${{ !cancelled() }}
    runs-on: ubuntu-latest
    concurrency: kerneltrend-pages
    permissions:
      contents: read
      id-token: write
      pages: write
    environment:
      name: github-pages
      url: ${{ steps.deploy.outputs.page_url }}
    steps:
      - uses: actions/checkout@v7
        with:
          ref: <{ trunk | quoted }>
          fetch-depth: 0
<{ install() | trim("\n") }>
      - name: Build the site
        run: |
          kerneltrend sync --only pull
          kerneltrend build -o "$RUNNER_TEMP/site"
      - uses: actions/upload-pages-artifact@v5
        with:
          path: ${{ runner.temp }}/site
      - id: deploy
        uses: actions/deploy-pages@v5
