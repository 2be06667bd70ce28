// The kernel page's second chart: performance against problem size, at chosen commits.
"use strict";

KT.scaling = (() => {
  const { filters, format, plot } = KT;
  const { choose, commitField, el, fill, part, select } = KT.view;

  function draw(matching, history, newest, scale, choices) {
    const names = filters.sizes(matching);
    part("scaling").hidden = !names.length || !newest;
    if (part("scaling").hidden) return undefined;
    const size = names.includes(choices.get("size")) ? choices.get("size") : names[0];
    const chosen = choices.getAll("at").map(history.find).filter(Boolean);
    const commits = chosen.length ? chosen : [newest];
    const shorts = commits.map(({ short }) => short);
    const drop = (short) => choose({ at: shorts.filter((other) => other !== short) });
    fill("scaling-axes",
      names.length > 1 && select("Size", names.map((name) => [name, name]), size, (name) => choose({ size: name })),
      commitField("Add a commit", history, undefined, (short) => short && choose({ at: [...new Set([...shorts, short])] })),
      shorts.map((short) => el("button", { type: "button", "aria-label": `Remove ${short}`, onclick: () => drop(short) }, `${short} ×`)));

    const varies = (of) => matching.some((series) => of(series) !== of(matching[0]));
    const others = [...matching[0].params.keys()].filter((key) => key !== size && varies((s) => s.params.get(key)));
    const severalMachines = varies(({ machine }) => machine);
    const groups = new Map();
    for (const commit of commits) {
      for (const series of matching) {
        const index = series.position.findLastIndex((position, i) => position === commit.position && series.status[i] === 0);
        const y = index < 0 ? undefined : scale.of(series, index);
        if (y === undefined) continue;
        const params = format.pairs(others.map((key) => [key, series.params.get(key) ?? ""]));
        const name = [params, severalMachines && series.machine, commit.short].filter(Boolean).join(" · ");
        groups.set(name, [...(groups.get(name) ?? []), [Number(series.params.get(size)), y]]);
      }
    }
    const ys = [...groups.values()].flat().map(([, y]) => y);
    const [divisor, unit] = format.unitFor(Math.max(0, ...ys), scale.unit(matching[0]));
    const traces = plot.lines(groups).map((trace) => ({ ...trace, y: trace.y.map((y) => y / divisor) }));
    const logarithmic = Math.min(...ys) > 0 && Math.max(...ys) / Math.min(...ys) > 20;
    return plot.draw(part("scaling-chart"), traces, plot.layout({
      showlegend: true,
      xaxis: plot.axis(size, true),
      yaxis: plot.axis(unit, logarithmic, { rangemode: "tozero" }),
    }));
  }

  return { draw };
})();
