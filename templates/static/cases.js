// The kernel page's cases as a table, which is also the chart's legend, and as a CSV file.
"use strict";

KT.cases = (() => {
  const { format, plot, points } = KT;
  const { el, hashWith, pill, statusPill } = KT.view;

  function table(lines, drawnCount, commits, statuses, only) {
    const onLine = new Map(commits.map((commit) => [commit.position, commit]));
    const rates = ["flops", "bytes"].filter((name) => lines.some(({ series }) => series[name].some(Boolean)));
    const columns = [
      ["Case"], ["Latest", "number"], ["Spread", "number wide"],
      ...rates.map((name, i) => [points.SCALES[name].label, i ? "number wide" : "number"]),
      ["Commit", "number wide"],
    ];
    return KT.view.table(columns, lines, (line) => {
      const { series, label } = line;
      const { colour, dashed } = plot.style(lines.indexOf(line));
      const look = `border-top-color:${colour};border-top-style:${dashed ? "dotted" : "solid"}`;
      const name = [
        lines.indexOf(line) < drawnCount && el("span", { class: "swatch", style: look }),
        lines.length > 1 ? el("a", { href: hashWith(only(series)) }, label) : label,
        ...(series.checked === false ? [" ", pill("", "unchecked")] : []),
      ];
      const last = series.position.findLastIndex((position, i) => onLine.has(position) && series.onLine[i]);
      if (last < 0) return [name, el("small", null, "not on this branch")];
      const commit = onLine.get(series.position[last]);
      const link = el("a", { class: "hash", href: commit.page }, commit.short);
      if (series.status[last] !== 0) {
        const reason = el("pre", null, series.reason(last));
        return [[...name, reason], statusPill(statuses[series.status[last]]), "", ...rates.map(() => ""), link];
      }
      const figures = rates.map((rate) => points.SCALES[rate].of(series, last));
      const shown = [format.value(series.value[last], series.unit), format.spread(series.spread[last])];
      return [name, ...shown, ...figures.map((figure) => figure && format.number(figure)), link];
    }, 50);
  }

  // As `kerneltrend export` writes it: an apostrophe keeps a spreadsheet from running text.
  function cell(value) {
    if (typeof value === "number") return String(value);
    const text = value.replace(/^(?='*[=+\-@\t\r])/, "'");
    return /[",\r\n]/.test(text) ? `"${text.replaceAll('"', '""')}"` : text;
  }

  function download(kernel, lines, commits, statuses) {
    const byPosition = new Map(commits.map((commit) => [commit.position, commit]));
    const escaped = (text) => text.replace(/[\\;=]/g, "\\$&");
    const rows = lines.flatMap(({ series }) => {
      const params = [...series.params].map((pair) => pair.map(escaped).join("=")).join(";");
      const metric = series.metric.replace(` (${series.unit})`, "");
      return [...series.position.keys()].filter((i) => byPosition.has(series.position[i])).map((i) => [
        byPosition.get(series.position[i]).id, series.machine, kernel.suite, kernel.name, params,
        series.status[i] ? "" : series.value[i], series.unit, metric, statuses[series.status[i]], series.spread[i] ?? "",
      ].map(cell).join(","));
    });
    const text = ["commit,machine,suite,kernel,params,value,unit,metric,status,spread", ...rows, ""].join("\n");
    const href = URL.createObjectURL(new Blob([text], { type: "text/csv" }));
    el("a", { href, download: `${kernel.id}.csv` }).click();
    setTimeout(() => URL.revokeObjectURL(href), 60000);
  }

  return { table, download };
})();
