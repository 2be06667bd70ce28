// The kernel page: one kernel's trends. It stays loaded from kernel to kernel, and so does Plotly.
"use strict";

(() => {
  const { data, filters, format, trend } = KT;
  const { branchSelect, buttons, choose, el, pill, select, show, statusPill, table } = KT.view;
  const part = (id) => document.getElementById(id);
  const fill = (id, ...children) => part(id).replaceChildren(...children.flat().filter(Boolean));
  const siteTitle = document.querySelector(".brand").textContent;

  function notify(text, withFigure) {
    part("notice").hidden = !text;
    part("notice").textContent = text;
    part("figure").hidden = !withFigure;
  }

  // The chosen branch; else the first on which this kernel has results.
  function lineFor(history, allSeries, name) {
    const measured = new Set(allSeries.flatMap(({ position }) => [position[0], position.at(-1)]));
    return history.lines.find((line) => line.name === name)
      ?? history.lines.find((line) => history.along(line).some(({ position }) => measured.has(position)))
      ?? history.lines[0];
  }

  function caseTable(lines, drawn, commits, statuses) {
    const onLine = new Map(commits.map((commit) => [commit.position, commit]));
    const rates = ["flops", "bytes"].filter((name) => lines.some(({ series }) => series[name].some(Boolean)));
    const columns = [
      ["Case"], ["Latest", "number"], ["Spread", "number wide"],
      ...rates.map((name, i) => [trend.SCALES[name].label, i ? "number wide" : "number"]),
      ["Commit", "number wide"],
    ];
    return table(columns, lines, (line) => {
      const { series, label } = line;
      const { colour, dashed } = trend.style(lines.indexOf(line));
      const look = `border-top-color:${colour};border-top-style:${dashed ? "dotted" : "solid"}`;
      const name = [drawn.includes(line) && el("span", { class: "swatch", style: look }), label];
      const last = series.position.findLastIndex((position, i) => onLine.has(position) && series.onLine[i]);
      if (last < 0) return [name, el("small", null, "not on this branch")];
      const commit = onLine.get(series.position[last]);
      const link = el("a", { class: "hash", href: commit.page }, commit.short);
      if (series.status[last] !== 0) {
        const reason = el("pre", null, series.reason(last));
        return [[...name, reason], statusPill(statuses[series.status[last]]), "", ...rates.map(() => ""), link];
      }
      const figures = rates.map((rate) => trend.SCALES[rate].of(series, last));
      return [
        series.checked === false ? [...name, " ", pill("", "unchecked")] : name,
        format.value(series.value[last], series.unit),
        format.spread(series.spread[last]),
        ...figures.map((figure) => figure && format.number(figure)),
        link,
      ];
    }, 50);
  }

  const redraw = show(async (choices) => {
    const asked = location.hash;
    const [history, kernels] = await Promise.all([data.history(), data.kernels()]);
    const kernel = choices.has("kernel") ? kernels.find(({ id }) => id === choices.get("kernel")) : kernels[0];
    const names = kernels.map(({ id, suite, name }) => [id, `${suite}/${name}`]);
    const open = (id) => location.assign(`#kernel=${id}`);
    fill("switcher", names.length > 0 && select("Kernel", names, kernel?.id, open));
    if (!kernel) {
      ["shared", "filters"].forEach((id) => fill(id));
      fill("name", "Kernels");
      return notify(names.length ? "This site has no such kernel. Choose another." : "No results yet.", false);
    }
    const { series: allSeries, settings } = await data.kernel(kernel.id);
    if (location.hash !== asked) return undefined;

    const metrics = [...new Set(allSeries.map(({ metric }) => metric))];
    const metric = [choices.get("metric"), "time", metrics[0]].find((name) => metrics.includes(name));
    const { matching, controls, shared, label } = filters.apply(allSeries.filter((s) => s.metric === metric), choices);
    const line = lineFor(history, allSeries, choices.get("branch"));
    document.title = `${kernel.suite}/${kernel.name} · ${siteTitle}`;
    fill("name", el("span", { class: "muted" }, `${kernel.suite}/`), kernel.name);
    fill("shared", shared);
    fill("filters", controls, branchSelect(history, line),
      metrics.length > 1 && select("Metric", metrics.map((m) => [m, m]), metric, (m) => choose({ metric: m })));
    if (!matching.length) return notify("No case has all the chosen values.", false);

    const lines = matching.map((series) => ({ series, label: label(series) || kernel.name }));
    const drawn = lines.slice(0, filters.MOST_LINES);
    const scales = Object.keys(trend.SCALES).filter((name) => matching.some((s) => s[name]?.some(Boolean) ?? true));
    const y = scales.includes(choices.get("y")) ? choices.get("y") : "value";
    const commits = history.along(line);
    const log = choices.has("scale") ? choices.get("scale") === "log" : undefined;
    const figure = trend.figure({ lines: drawn, commits, scale: trend.SCALES[y], log, settings, statuses: history.statuses });
    const scaleLabel = (name) => (name === "value" && metric === "time" ? "Time" : trend.SCALES[name].label);
    fill("axes",
      buttons("Show", scales.map((name) => [name, scaleLabel(name)]), (name) => name === y, (name) => choose({ y: name })),
      buttons("Scale", [["linear", "Linear"], ["log", "Log"]],
        (name) => (name === "log") === figure.logarithmic, (scale) => choose({ scale })));
    fill("cases", caseTable(lines, drawn, commits, history.statuses));

    const hasValues = figure.traces.some((trace) => !trace.yaxis);
    const crowded = lines.length > drawn.length && `The chart shows ${drawn.length} of ${lines.length} cases; narrow them above.`;
    notify(hasValues ? crowded || "" : "These cases have no successful result here.", true);
    part("chart").hidden = !figure.traces.length;
    return figure.traces.length ? trend.draw(part("chart"), figure) : undefined;
  });
  matchMedia("(prefers-color-scheme: dark)").addEventListener("change", redraw);
})();
