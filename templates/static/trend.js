// The Plotly chart of some series over a line of commits.
"use strict";

KT.trend = (() => {
  const { format } = KT;
  // The browser shows a Plotly label as markup, and would show &quot; as it stands.
  const plain = (text) => text.replaceAll("&", "&amp;").replaceAll("<", "&lt;").replaceAll(">", "&gt;");
  const clipped = (text, length) => (text.length > length ? `${text.slice(0, length - 1)}…` : text);
  const css = (name) => getComputedStyle(document.documentElement).getPropertyValue(name).trim();
  const hover = (...lines) => lines.filter(Boolean).map((line) => plain(clipped(line, 72))).join("<br>");

  function style(number) {
    const colours = css("--series").split(/\s+/);
    return { colour: colours[number % colours.length], dashed: number >= colours.length };
  }

  // What the y axis can show. `of` gives undefined where a point has no such figure.
  const rate = (name, unit) => ({
    label: unit,
    unit: () => unit,
    of: (series, i) => (series[name][i] && series.value[i] ? series[name][i] / series.value[i] / 1e9 : undefined),
  });
  const SCALES = {
    value: { label: "Value", unit: (series) => series.unit, of: (series, i) => series.value[i] },
    flops: rate("flops", "GFLOP/s"),
    bytes: rate("bytes", "GB/s"),
    relative: {
      label: "Relative",
      unit: () => "× first",
      of: (series, i, first) => (series.value[first] ? series.value[i] / series.value[first] : undefined),
    },
  };

  function settingChanges(before, after) {
    return [...new Set([...Object.keys(before), ...Object.keys(after)])]
      .filter((key) => before[key] !== after[key])
      .map((key) => `${key} ${before[key] ?? "none"} → ${after[key] ?? "none"}`);
  }

  // A series' points on this line of commits, sorted into what is joined, loose and failed.
  function pointsOf(series, places, scale) {
    const indices = [...series.position.keys()].filter((i) => places.has(series.position[i]));
    const first = indices.find((i) => series.status[i] === 0 && series.onLine[i]);
    const points = indices.map((index) => ({
      index,
      commit: places.get(series.position[index]),
      y: series.status[index] === 0 ? scale.of(series, index, first) : undefined,
    }));
    const valued = points.filter(({ y }) => y !== undefined);
    return {
      joined: valued.filter(({ index }) => series.onLine[index]),
      loose: valued.filter(({ index }) => !series.onLine[index]),
      failed: points.filter(({ index }) => series.status[index] !== 0),
    };
  }

  function figure({ lines, commits, scale, log, settings, statuses }) {
    const places = new Map(commits.map((commit) => [commit.position, commit]));
    const sorted = lines.map(({ series }) => pointsOf(series, places, scale));
    const values = sorted.flatMap(({ joined, loose }) => [...joined, ...loose].map(({ y }) => y));
    const [low, high] = values.reduce(([a, b], y) => [Math.min(a, y), Math.max(b, y)], [Infinity, -Infinity]);
    const unit = scale.unit(lines[0].series);
    const [divisor, axisUnit] = format.unitFor(values.length ? high : 0, unit);
    const logarithmic = low > 0 && (log ?? high / low > 20);
    const traces = [];
    const upgrades = new Map();

    lines.forEach(({ series, label }, number) => {
      const { colour, dashed } = style(number);
      const { joined, loose, failed } = sorted[number];
      const trace = (points, detail, look) => points.length && traces.push({
        type: "scatter",
        name: plain(label),
        x: points.map(({ commit }) => commit.id),
        y: points.map(({ y }) => y / divisor),
        customdata: points.map(({ commit }) => commit.page),
        text: points.map((p) => hover(...detail(p), label, `${p.commit.short} ${p.commit.subject}`)),
        hovertemplate: "%{text}<extra></extra>",
        hoverlabel: { bordercolor: colour },
        mode: "markers",
        cliponaxis: false,
        ...look,
      });
      const amount = ({ y, index }) => `${format.value(y, unit)} ${format.spread(series.spread[index])}`.trim();
      const changesAt = new Map();
      joined.forEach((point, i) => {
        const [before, after] = [joined[i - 1] ?? point, point].map(({ index }) => series.setting[index]);
        if (before === after) return;
        changesAt.set(point, settingChanges(settings[before], settings[after]));
        upgrades.set(point.commit.id, changesAt.get(point));
      });
      trace(joined, (point) => [amount(point), ...(changesAt.get(point) ?? [])], {
        mode: joined.length > 120 ? "lines" : "lines+markers",
        line: { color: colour, width: 1.8, dash: dashed ? "dot" : "solid" },
        marker: { color: colour, size: joined.length === 1 ? 10 : 5 },
      });
      trace(loose, (point) => [amount(point), "excluded, or measured later in another environment"], {
        marker: { color: colour, size: 8, symbol: "diamond-open" },
      });
      const broken = failed.filter(({ index }) => statuses[series.status[index]] !== "skipped");
      trace(broken, ({ index }) => [`${statuses[series.status[index]]}: ${series.reason(index).split("\n")[0]}`], {
        y: broken.map(() => 0.97),
        yaxis: "y2",
        marker: { color: css("--bad"), size: 10, symbol: "x" },
      });
    });
    return { traces, layout: layout(commits, axisUnit, logarithmic, low, upgrades), logarithmic };
  }

  function layout(commits, unit, logarithmic, low, upgrades) {
    const axis = { gridcolor: css("--line"), linecolor: css("--line"), zeroline: false, automargin: true };
    const marks = [
      ...commits.filter(({ tags }) => tags.length).slice(-30).map(({ id, tags }) => [id, tags[0]]),
      ...[...upgrades].slice(-30).map(([id, changes]) => [id, changes[0] ?? "environment"]),
    ];
    const place = new Map(commits.map(({ id }, index) => [id, index]));
    return {
      margin: { l: 8, r: 16, t: 36, b: 8 },
      font: { family: getComputedStyle(document.body).fontFamily, size: 12, color: css("--muted") },
      paper_bgcolor: "rgba(0,0,0,0)",
      plot_bgcolor: "rgba(0,0,0,0)",
      showlegend: false,
      hovermode: "closest",
      hoverlabel: { bgcolor: css("--card"), font: { color: css("--text"), size: 13 }, align: "left" },
      modebar: { bgcolor: "rgba(0,0,0,0)", color: css("--muted"), activecolor: css("--text") },
      xaxis: {
        ...axis,
        type: "category", // a hash such as 12e4567 would otherwise be taken for a number
        categoryorder: "array",
        categoryarray: commits.map(({ id }) => id),
        labelalias: Object.fromEntries(commits.map(({ id, short }) => [id, plain(short)])),
        range: [-0.5, commits.length - 0.5],
        nticks: Math.max(3, Math.floor(innerWidth / 130)),
        tickangle: 0,
        showgrid: false,
      },
      yaxis: {
        ...axis,
        type: logarithmic ? "log" : "linear",
        rangemode: low >= 0 ? "tozero" : "normal",
        title: { text: plain(unit), standoff: 8 },
        minorloglabels: "complete",
        exponentformat: "SI",
        minexponent: 6,
      },
      yaxis2: { overlaying: "y", range: [0, 1], visible: false, fixedrange: true },
      shapes: marks.map(([id]) => ({
        type: "line", x0: place.get(id), x1: place.get(id), yref: "paper", y0: 0, y1: 1, layer: "below",
        line: { color: css("--muted"), width: 1, dash: "dot" },
      })),
      annotations: marks.slice(-8).map(([id, text]) => ({
        x: place.get(id), yref: "paper", y: 1, yanchor: "bottom", showarrow: false, text: plain(clipped(text, 32)),
      })),
    };
  }

  async function draw(element, { traces, layout: plotLayout }) {
    await KT.data.script("static/plotly.min.js");
    const fresh = !element.on;
    await Plotly.react(element, traces, plotLayout, {
      responsive: true,
      displaylogo: false,
      showSendToCloud: false,
      modeBarButtons: [["zoom2d", "pan2d", "resetScale2d", "toImage"]],
    });
    if (fresh) element.on("plotly_click", ({ points }) => location.assign(points[0].customdata));
  }

  return { SCALES, style, figure, draw };
})();
