<% from "steps.yml" import install with context %>
# Publishes the site. Each job that pushes results starts it, and so can you.
name: kerneltrend site

# Add no other event: under those, Pages drops a second deploy of a commit, and reports success.
on:
  workflow_dispatch:

permissions: {}

env:
  KERNELTREND: <{ source | quoted }>

jobs:
  # One at a time, each from the newest commit and results, so that no older site ends on top.
  publish:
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
          name: github-pages-${{ github.run_attempt }} # a re-run must not make a second of one name
          path: ${{ runner.temp }}/site
      - id: deploy
        uses: actions/deploy-pages@v5
        with:
          artifact_name: github-pages-${{ github.run_attempt }}
