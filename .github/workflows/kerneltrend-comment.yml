# Posts the verdict. It may write, so it runs none of the pull request's code: the artifact is data.
name: kerneltrend comment

on:
  workflow_run:
    workflows: [kerneltrend verdict]
    types: [completed]

permissions: {}

env:
  KERNELTREND: "."

jobs:
  comment:
    if: >-
      github.event.workflow_run.event == 'pull_request' &&
      (github.event.workflow_run.conclusion == 'success' ||
      github.event.workflow_run.conclusion == 'failure')
    runs-on: ubuntu-latest
    concurrency: kerneltrend-comment-${{ github.event.workflow_run.head_sha }}
    permissions:
      actions: read
      contents: read
      pull-requests: write
    steps:
      - uses: actions/checkout@v7 # the default branch
        with:
          persist-credentials: false
      - uses: actions/setup-python@v7
        with:
          python-version: "3.11"
      - name: Install
        run: |
          python -m venv "$RUNNER_TEMP/venv"
          echo "$RUNNER_TEMP/venv/bin" >> "$GITHUB_PATH"
          "$RUNNER_TEMP/venv/bin/pip" install "$KERNELTREND"
      - uses: actions/download-artifact@v8
        with:
          pattern: kerneltrend-verdict-*
          merge-multiple: true
          path: ${{ runner.temp }}/verdict
          run-id: ${{ github.event.workflow_run.id }}
          github-token: ${{ github.token }}
      - name: Comment
        env:
          GITHUB_TOKEN: ${{ github.token }}
        run: |
          number="$RUNNER_TEMP/verdict/number"
          [ -f "$number" ] || { echo "Nothing was measured."; exit 0; }
          kerneltrend comment "$RUNNER_TEMP/verdict" --pr "$(head -c 10 "$number")"
