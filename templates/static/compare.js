// The compare page: any two commits, machines or backends.
"use strict";

(() => {
  const { data, filters, format, pairs, plot } = KT;
  const { choose, commitField, el, fill, part, pill, select, seriesLink, show, table } = KT.view;
  const STYLES = { failed: "bad", worse: "worse", better: "better" };

  async function side(name, title, history, fallback, allSeries, choices) {
    const asked = history.find(choices.get(name));
    const commit = asked?.results ? asked : fallback;
    const found = { commit };
    const menus = [["machine", "Machine", (s) => s.machine], ["backend", "Backend", (s) => s.params.get("backend")]].map(([key, label, of]) => {
      const values = [...new Set(allSeries.map(of))].filter(Boolean).sort();
      found[key] = choices.get(`${name}.${key}`) ?? "";
      const options = [["", "all"], ...values.map((value) => [value, value])];
      return values.length > 1 && select(`${title} ${label.toLowerCase()}`, options, found[key], (value) => choose({ [`${name}.${key}`]: value || null }));
    });
    fill(name, commitField(`${title} commit`, history, commit, (short) => choose({ [name]: short })), menus,
      el("small", { class: "whole" }, el("a", { href: commit.page }, commit.subject || commit.short)));
    const failed = (status) => !["ok", "skipped"].includes(history.statuses[status]);
    const results = [...await data.results(commit)].map(([number, result]) => [number, { ...result, failed: failed(result.status) }]);
    return { ...found, results };
  }

  function effect(base, head, verdict) {
    if (base?.status !== 0 || head?.status !== 0) return verdict;
    const signed = format.change(head.value, base.value);
    if (!(verdict in STYLES)) return verdict === "unchanged" ? signed : `${signed} ${verdict}`;
    const size = head.value <= base.value / 2 ? format.change(base.value, head.value) : signed;
    return `${size.replace(/^[+-]/, "")} ${verdict}`;
  }

  function rowTable(rows, kernels, statuses) {
    const severalMachines = new Set(rows.map(({ series }) => series.machine)).size > 1;
    const columns = [["Case"], ["Base", "number wide"], ["Head", "number"], ["Change", "number"], ["Threshold", "number wide"]];
    return table(columns, rows, ({ series, params, base, head, verdict, threshold }) => {
      const kernel = kernels[series.kernel];
      const details = [format.pairs(params), series.metric !== "time" && series.metric, severalMachines && series.machine];
      const shown = (result) => result && (result.status ? statuses[result.status] : format.value(result.value, series.unit));
      return [
        [el("a", { href: seriesLink(kernel, series) }, `${kernel.suite}/${kernel.name}`), " ", el("small", null, details.filter(Boolean).join(" · "))],
        shown(base),
        shown(head),
        pill(STYLES[verdict] ?? "", effect(base, head, verdict)),
        format.spread(threshold),
      ];
    });
  }

  function drawSpeedUp(rows, kernels, choices) {
    const comparable = rows.filter(({ speedUp, series }) => speedUp > 0 && speedUp < Infinity && series.metric === "time");
    const sizesOf = (own) => filters.sizes(own.map(({ params, series }) => ({ params, machine: series.machine })));
    const byKernel = [...Map.groupBy(comparable, ({ series }) => kernels[series.kernel])].filter(([, own]) => sizesOf(own).length);
    part("scaling").hidden = !byKernel.length;
    if (!byKernel.length) return undefined;
    const [kernel, own] = byKernel.find(([{ id }]) => id === choices.get("kernel")) ?? byKernel[0];
    const names = sizesOf(own);
    const size = names.includes(choices.get("size")) ? choices.get("size") : names[0];
    fill("scaling-axes",
      select("Kernel", byKernel.map(([{ id, suite, name }]) => [id, `${suite}/${name}`]), kernel.id, (id) => choose({ kernel: id })),
      names.length > 1 && select("Size", names.map((name) => [name, name]), size, (name) => choose({ size: name })));
    const name = ({ params, series }) => `${format.pairs([...params].filter(([key]) => key !== size))} ${series.machine}`.trim();
    const groups = [...Map.groupBy(own, name)].map(([label, members]) => [label, members.map((row) => [Number(row.params.get(size)), row.speedUp])]);
    return plot.draw(part("scaling-chart"), plot.lines(groups), plot.layout({
      showlegend: true,
      xaxis: plot.axis(size, true),
      yaxis: plot.axis("speed-up", false, { rangemode: "tozero", autorangeoptions: { include: 1.1 } }),
      shapes: [{ type: "line", xref: "paper", x0: 0, x1: 1, y0: 1, y1: 1, line: { color: plot.css("--muted"), width: 1, dash: "dash" } }],
    }));
  }

  const redraw = show(async (choices) => {
    const asked = location.hash;
    const [history, kernels, allSeries] = await Promise.all([data.history(), data.kernels(), data.series()]);
    const measured = history.along(history.lines[0]).filter(({ results }) => results);
    if (!measured.length) {
      fill("summary", "No results yet.");
      ["base", "head", "rows"].forEach((id) => { part(id).hidden = true; });
      return;
    }
    // Machines and backends are best compared at one commit.
    const differ = (key) => choices.get(`base.${key}`) !== choices.get(`head.${key}`);
    const head = await side("head", "Head", history, measured.at(-1), allSeries, choices);
    const earlier = measured.findLast(({ position }) => position < head.commit.position) ?? head.commit;
    const base = await side("base", "Base", history, differ("machine") || differ("backend") ? head.commit : earlier, allSeries, choices);
    if (location.hash !== asked) return;

    const rows = pairs.rows(allSeries, base, head);
    const counts = Map.groupBy(rows, ({ verdict }) => verdict);
    const tally = pairs.ORDER.filter((verdict) => counts.has(verdict)).map((verdict) => `${counts.get(verdict).length.toLocaleString("en")} ${verdict}`);
    fill("summary", el("b", null, tally.join(", ") || "These sides have no results."));
    const everything = choices.has("noise");
    fill("toggle", el("button", {
      type: "button", "data-key": "noise", "aria-pressed": String(everything), onclick: () => choose({ noise: everything ? null : "shown" }),
    }, "Show changes within noise"));
    const shown = rows.filter(({ verdict }) => everything || verdict !== "unchanged");
    part("rows").hidden = !shown.length;
    fill("rows", rowTable(shown, kernels, history.statuses));
    await drawSpeedUp(rows, kernels, choices);
  });
  matchMedia("(prefers-color-scheme: dark)").addEventListener("change", redraw);
})();
