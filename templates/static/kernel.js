// The kernel page. It stays loaded from kernel to kernel, and so does Plotly.
"use strict";

(() => {
  const { cases, data, filters, format, heatmap, plot, points, scaling, trend } = KT;
  const { branchSelect, buttons, choose, commitField, el, fill, part, pill, select, show } = KT.view;
  const MOST_LINES = 16;
  const MOST_NEWS = 3;
  const LINES_UNDER_MAP = 8;
  const siteTitle = document.querySelector(".brand").textContent;

  function notify(text, withFigure) {
    part("notice").hidden = !text;
    part("notice").textContent = text;
    part("figure").hidden = !withFigure;
    if (!withFigure) part("map").hidden = part("scaling").hidden = true;
  }

  // The chosen branch; else the first on which this kernel has results.
  function lineFor(history, allSeries, name) {
    const measured = new Set(allSeries.flatMap(({ position }) => [position[0], position.at(-1)]));
    return history.line(name)
      ?? history.lines.find((line) => history.along(line).some(({ position }) => measured.has(position)))
      ?? history.lines[0];
  }

  // A zoom goes into the URL as two commits, which outlast a rebuild of the site.
  function rememberZoom(event, commits) {
    const at = (key, round) => commits[Math.min(commits.length - 1, Math.max(0, round(event[key])))].short;
    if ("xaxis.range[0]" in event) choose({ from: at("xaxis.range[0]", Math.ceil), to: at("xaxis.range[1]", Math.floor) });
    else if (event["xaxis.autorange"] || "xaxis.range" in event) choose({ from: null, to: null });
  }

  function drawTrend(kernel, settings, history, commits, lines, drawn, choices) {
    const scales = Object.keys(points.SCALES).filter((name) => lines.some(({ series }) => series[name]?.some(Boolean) ?? true));
    const y = scales.includes(choices.get("y")) ? choices.get("y") : "value";
    const dated = commits.every(({ time }) => time !== null);
    const byDate = dated && choices.get("x") === "date";
    const base = history.find(choices.get("base"));
    const ends = ["from", "to"].map((key) => commits.indexOf(history.find(choices.get(key))));
    const figure = trend.figure({
      lines: drawn, commits, byDate, base, settings,
      scale: points.SCALES[y],
      log: choices.has("scale") ? choices.get("scale") === "log" : undefined,
      range: ends[0] >= 0 && ends[0] <= ends[1] ? ends : undefined,
      statuses: history.statuses,
    });
    const title = (name) => (name === "value" && drawn[0].series.metric === "time" ? "Time" : points.SCALES[name].label);
    const toggle = (label, key, options, current) => buttons(label, options, (v) => v === current, (v) => choose({ [key]: v }));
    const ranges = [50, 200, 1000].filter((count) => count < commits.length).map((count) => [count, `Last ${count}`]);
    fill("axes",
      toggle("Show", "y", scales.map((name) => [name, title(name)]), y),
      y === "relative" && commitField("Baseline", history, base, (short) => choose({ base: short })),
      toggle("Scale", "scale", [["linear", "Linear"], ["log", "Log"]], figure.logarithmic ? "log" : "linear"),
      dated && toggle("Along", "x", [["commit", "Commits"], ["date", "Dates"]], byDate ? "date" : "commit"),
      !byDate && (ranges.length > 0 || ends[0] >= 0) && buttons("Range", [[0, "All"], ...ranges],
        (count) => (count ? ends[0] === commits.length - count : ends[0] < 0),
        (count) => choose({ from: count ? commits.at(-count).short : null, to: count ? commits.at(-1).short : null })),
      el("button", { type: "button", onclick: () => cases.download(kernel, lines, commits, history.statuses) }, "Download CSV"));
    part("chart").hidden = !figure.traces.length;
    const listeners = {
      click: ({ points: [point] }) => location.assign(commits[point.data.places[point.pointIndex]].page),
      relayout: (event) => !byDate && rememberZoom(event, commits),
    };
    return { y, hasValues: figure.hasValues, start: () => figure.traces.length && plot.draw(part("chart"), figure.traces, figure.layout, listeners) };
  }

  // The chart's open regressions in words, one for each commit.
  function news(allSeries, history, label) {
    const open = allSeries
      .flatMap((series) => series.changes.map((change) => ({ ...change, series })))
      .filter(({ verdict, state }) => verdict === "regression" && state === "open")
      .sort((a, b) => Math.abs(Math.log(b.ratio ?? 2)) - Math.abs(Math.log(a.ratio ?? 2)));
    return [...Map.groupBy(open, ({ position }) => position).values()].slice(0, MOST_NEWS).map(([lead, ...others]) => {
      const commit = history.commits[lead.position];
      const size = lead.ratio ? format.change(lead.ratio, 1).replace(/^[+-]/, "") : "";
      const cases = [label(lead.series), others.length > 0 && `and ${format.counted(others.length, "more case")}`];
      return el("p", null, pill("worse", `${size} ${lead.series.unit === "s" ? "slower" : "worse"}`),
        lead.kind === "drift" ? " by drift, up to " : " since ",
        el("a", { class: "hash", href: commit.page }, commit.short), ` ${commit.subject} `,
        el("small", null, cases.filter(Boolean).join(" ")));
    });
  }

  const redraw = show(async (choices) => {
    const asked = location.hash;
    const [history, kernels] = await Promise.all([data.history(), data.kernels()]);
    const kernel = choices.has("kernel") ? kernels.find(({ id }) => id === choices.get("kernel")) : kernels[0];
    const names = kernels.map(({ id, suite, name }) => [id, `${suite}/${name}`]);
    fill("switcher", names.length > 0 && select("Kernel", names, kernel?.id, (id) => location.assign(`#kernel=${id}`)));
    if (!kernel) {
      ["shared", "filters", "news"].forEach((id) => fill(id));
      fill("name", "Kernels");
      notify(names.length ? "This site has no such kernel. Choose another." : "No results yet.", false);
      return;
    }
    const { series: allSeries, settings } = await data.kernel(kernel.id);
    if (location.hash !== asked) return;

    const metrics = [...new Set(allSeries.map(({ metric }) => metric))];
    const metric = [choices.get("metric"), "time", metrics[0]].find((name) => metrics.includes(name));
    const { matching, controls, shared, label, only } = filters.apply(allSeries.filter((s) => s.metric === metric), choices);
    const line = lineFor(history, allSeries, choices.get("branch"));
    document.title = `${kernel.suite}/${kernel.name} · ${siteTitle}`;
    fill("name", el("span", { class: "muted" }, `${kernel.suite}/`), kernel.name.split(/(?<=[._/])/).flatMap((word) => [el("wbr"), word]));
    fill("shared", shared);
    fill("filters", controls, branchSelect(history, line),
      metrics.length > 1 && select("Metric", metrics.map((m) => [m, m]), metric, (m) => choose({ metric: m })));
    fill("news", news(matching, history, label));
    if (!matching.length) {
      notify("No case has all the chosen values.", false);
      return;
    }

    const commits = history.along(line);
    let lines = matching.map((series) => ({ series, label: label(series) || kernel.name }));
    const crowded = lines.length > MOST_LINES;
    part("map").hidden = !crowded || commits.length < 2;
    if (!part("map").hidden) {
      const map = heatmap.build(lines, commits, ({ series }) => choose(only(series)));
      fill("map", map.elements);
      lines = map.ranked;
    }
    const drawn = crowded ? lines.slice(0, LINES_UNDER_MAP) : lines;
    const chart = drawTrend(kernel, settings, history, commits, lines, drawn, choices);
    fill("cases", cases.table(lines, drawn.length, commits, history.statuses, only));
    const which = part("map").hidden ? "the first" : "the most changed";
    const note = crowded ? `The chart shows ${which} ${drawn.length} of ${lines.length} cases.` : "";
    notify(chart.hasValues ? note : "These cases have no successful result here.", true);
    await chart.start();

    await plot.painted();
    if (location.hash !== asked) return;
    const newest = commits.findLast(({ position }) => matching.some((series) => series.position.lastIndexOf(position) >= 0));
    await scaling.draw(matching, history, newest, points.SCALES[chart.y === "relative" ? "value" : chart.y], choices);
  });
  matchMedia("(prefers-color-scheme: dark)").addEventListener("change", redraw);
})();
