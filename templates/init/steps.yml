<% macro install(extra="", project=None) %>
      - uses: actions/setup-python@v7
        with:
          python-version: "<{ python }>"
      - name: Install
<% if extra %>
        env:
          EXTRA: <{ extra }>
<% endif %>
        run: |
          python -m venv "$RUNNER_TEMP/venv"
          echo "$RUNNER_TEMP/venv/bin" >> "$GITHUB_PATH"
<% if source == "." %>
          "$RUNNER_TEMP/venv/bin/pip" install "$KERNELTREND<{ "$EXTRA" if extra }>"
<% else %>
          "$RUNNER_TEMP/venv/bin/pip" install "kerneltrend<{ "$EXTRA" if extra }> @ $KERNELTREND"
<% endif %>
<% if project %>
          "$RUNNER_TEMP/venv/bin/pip" install <{ project }>
<% endif %>
<% endmacro %>
