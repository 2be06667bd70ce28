// The chart of some series over a line of commits.
"use strict";

KT.trend = (() => {
  const { format, plot, points } = KT;
  const MOST_BANDS = 8;
  const LETTER_PIXELS = 7;

  function settingChanges(before, after) {
    return [...new Set([...Object.keys(before), ...Object.keys(after)])]
      .filter((key) => before[key] !== after[key])
      .map((key) => `${key} ${before[key] ?? "none"} → ${after[key] ?? "none"}`);
  }

  function band(series, { joined, y }, xs, divisor, colour) {
    const corners = points.level(series, joined);
    const edge = (sign) => corners.map(({ index, value }) => y(index, value * Math.exp(2 * sign * series.noise)) / divisor);
    const x = corners.map(({ place }) => xs[place]);
    return {
      type: "scatter", mode: "none", fill: "toself", fillcolor: `${colour}2b`, hoverinfo: "skip",
      x: [...x, ...x.toReversed()], y: [...edge(1), ...edge(-1).reverse()],
    };
  }

  function figure({ lines, commits, scale, log, byDate, base, range, settings, statuses }) {
    const places = new Map(commits.map(({ position }, place) => [position, place]));
    const xs = commits.map(({ time }, place) => (byDate ? time * 1000 : place));
    const sorted = lines.map(({ series }) => points.along(series, places, scale, base));
    const values = sorted.flatMap(({ joined, loose }) => [...joined, ...loose].map(({ y }) => y));
    const [low, high] = values.reduce(([a, b], y) => [Math.min(a, y), Math.max(b, y)], [Infinity, -Infinity]);
    const unit = scale.unit(lines[0].series);
    const [divisor, axisUnit] = format.unitFor(values.length ? high : 0, unit);
    const logarithmic = low > 0 && (log ?? high / low > 20);
    const [traces, overlays, bands] = [[], [], []];
    const marks = new Map(commits.flatMap(({ tags }, place) => (tags.length ? [[place, tags[0]]] : [])));

    lines.forEach(({ series, label }, number) => {
      const { colour, dashed } = plot.style(number);
      const { joined, loose, failed } = sorted[number];
      const name = plot.label(label);
      const add = (to, chosen, detail, look) => chosen.length && to.push({
        type: "scatter",
        mode: "markers",
        x: chosen.map(({ place }) => xs[place]),
        y: chosen.map(({ y }) => y / divisor),
        places: chosen.map(({ place }) => place),
        text: chosen.map((point) => {
          const commit = commits[point.place];
          commit.label ??= plot.label(`${commit.short} ${commit.subject}`);
          return `${detail(point)}<br>${name}<br>${commit.label}`;
        }),
        hovertemplate: "%{text}<extra></extra>",
        hoverlabel: { bordercolor: colour },
        cliponaxis: false,
        ...look,
      });
      const notes = new Map();
      joined.forEach((point, i) => {
        const [before, after] = [series.setting[(joined[i - 1] ?? point).index], series.setting[point.index]];
        if (before === after) return;
        const changes = settingChanges(settings[before], settings[after]);
        notes.set(point, changes.map((change) => `<br>${plot.label(change)}`).join(""));
        marks.set(point.place, changes[0] ?? "environment");
      });
      const amount = (point) => plot.label(`${format.value(point.y, unit)} ${format.spread(series.spread[point.index])}`.trim())
        + (notes.get(point) ?? "");

      if (series.noise && joined.length > 2 && lines.length <= MOST_BANDS) bands.push(band(series, sorted[number], xs, divisor, colour));
      add(traces, joined, amount, {
        mode: joined.length > 120 ? "lines" : "lines+markers",
        line: { color: colour, width: 1.6, dash: dashed ? "dot" : "solid" },
        marker: { color: colour, size: joined.length === 1 ? 10 : 5 },
      });
      add(overlays, loose, (point) => `${amount(point)}<br>excluded, or measured later in another environment`, {
        marker: { color: colour, size: 8, symbol: "diamond-open" },
      });
      const steps = series.changes.flatMap((change) => {
        const point = joined.find(({ index }) => series.position[index] === change.position);
        return point ? [{ ...point, change }] : [];
      });
      const worse = steps.map(({ change }) => change.verdict === "regression");
      add(overlays, steps, ({ change, ...point }) => (
        `${amount(point)}<br>${change.kind}: ${change.ratio ? format.change(change.ratio, 1) : "changed"}, ${change.verdict} (${change.state})`
      ), {
        marker: {
          size: 13,
          symbol: worse.map((is) => (is ? "triangle-up" : "triangle-down")),
          color: worse.map((is) => plot.css(is ? "--worse" : "--better")),
          line: { color: plot.css("--card"), width: 1.5 },
        },
      });
      const broken = failed.filter(({ index }) => statuses[series.status[index]] !== "skipped");
      add(overlays, broken, ({ index }) => plot.label(`${statuses[series.status[index]]}: ${series.reason(index).split("\n")[0]}`), {
        y: broken.map(() => 0.97),
        yaxis: "y2",
        marker: { color: plot.css("--bad"), size: 10, symbol: "x" },
      });
    });

    const shown = [...marks].sort(([a], [b]) => a - b).slice(-30);
    const layout = plot.layout({
      xaxis: plot.axis("", false, { showgrid: false, ...(byDate ? { type: "date" } : commitAxis(commits, range)) }),
      yaxis: plot.axis(axisUnit, logarithmic, { rangemode: low >= 0 ? "tozero" : "normal" }),
      yaxis2: { overlaying: "y", range: [0, 1], visible: false, fixedrange: true },
      shapes: shown.map(([place]) => ({
        type: "line", x0: xs[place], x1: xs[place], yref: "paper", y0: 0, y1: 1, layer: "below",
        line: { color: plot.css("--muted"), width: 1, dash: "dot" },
      })),
      annotations: apart(shown, xs).map(([place, text]) => ({
        x: xs[place], yref: "paper", y: 1, yanchor: "bottom", showarrow: false, text: plot.label(text, 32),
        xanchor: ["left", "center", "center", "right"][Math.floor((4 * place) / xs.length)],
      })),
    });
    return { traces: [...traces, ...overlays, ...bands], layout, logarithmic, hasValues: values.length > 0 };
  }

  // The marks that get a label: the newest of those that would print over each other.
  function apart(marks, xs) {
    const least = ((xs.at(-1) - xs[0]) * LETTER_PIXELS) / Math.min(innerWidth - 100, 1000);
    return marks.reduceRight((kept, mark) => (
      kept.every(([place, text]) => Math.abs(xs[place] - xs[mark[0]]) >= (least * (Math.min(text.length, 32) + Math.min(mark[1].length, 32))) / 2)
        ? [...kept, mark] : kept), []);
  }

  // Places, labelled with hashes: on an axis of hashes, Plotly would take 12e4567 for a number.
  function commitAxis(commits, [first, last] = [0, commits.length - 1]) {
    const step = Math.ceil((last - first + 1) / Math.max(2, Math.floor(Math.min(innerWidth, 1100) / 130)));
    const tickvals = [];
    for (let place = first + (step >> 1); place <= last; place += step) tickvals.push(place);
    return { range: [first - 0.5, last + 0.5], tickvals, ticktext: tickvals.map((place) => plot.label(commits[place].short)) };
  }

  return { figure };
})();
