// A series' points along a line of commits, in the figure that the y axis shows.
"use strict";

KT.points = (() => {
  // `of` gives undefined where a point has no such figure.
  const rate = (name, unit) => ({
    label: unit,
    unit: () => unit,
    of: (series, i, value = series.value[i]) => (series[name][i] && value ? series[name][i] / value / 1e9 : undefined),
  });
  const SCALES = {
    value: { label: "Value", unit: (series) => series.unit, of: (series, i, value = series.value[i]) => value },
    flops: rate("flops", "GFLOP/s"),
    bytes: rate("bytes", "GB/s"),
    relative: {
      label: "Relative",
      unit: () => "× baseline",
      of: (series, i, value = series.value[i], baseline = undefined) => (baseline ? value / baseline : undefined),
    },
  };
  const median = (values) => Float64Array.from(values).sort()[values.length >> 1];

  // Sorted into what is joined by a line, what is loose beside it, and what failed. `places` maps
  // a commit's position to its place on the x axis. The baseline is the last point up to `base`.
  function along(series, places, scale, base) {
    const indices = [...series.position.keys()].filter((i) => places.has(series.position[i]));
    const good = indices.filter((i) => series.status[i] === 0 && series.onLine[i]);
    const baseline = series.value[good.findLast((i) => series.position[i] <= base?.position) ?? good[0]];
    const y = (index, value) => scale.of(series, index, value, baseline);
    const points = indices.map((index) => ({
      index,
      place: places.get(series.position[index]),
      y: series.status[index] === 0 ? y(index) : undefined,
    }));
    const valued = points.filter((point) => point.y !== undefined);
    return {
      y,
      joined: valued.filter(({ index }) => series.onLine[index]),
      loose: valued.filter(({ index }) => !series.onLine[index]),
      failed: points.filter(({ index }) => series.status[index] !== 0),
    };
  }

  // The corners of the series' level: flat between its changes, and sloping through a drift.
  function level(series, joined) {
    const changes = series.changes.filter(({ state }) => state !== "unconfirmed").sort((a, b) => a.position - b.position);
    const bounds = [-1, ...changes.flatMap(({ previous, position }) => [previous, position]), Infinity];
    const corners = [];
    for (let i = 0; i < bounds.length; i += 2) {
      const stretch = joined.filter(({ index }) => series.position[index] >= bounds[i] && series.position[index] <= bounds[i + 1]);
      const value = median(stretch.map(({ index }) => series.value[index]));
      if (stretch.length) corners.push({ ...stretch[0], value }, { ...stretch.at(-1), value });
    }
    return corners;
  }

  return { SCALES, median, along, level };
})();
