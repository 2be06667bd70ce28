// A series' points along a line of commits, in the figure that the y axis shows.
"use strict";

KT.points = (() => {
  // `of` gives undefined where a point has no such figure. An inverted scale falls as the value rises.
  const rate = (name, unit) => ({
    label: unit,
    inverted: true,
    unit: () => unit,
    suits: (series) => series.unit === "s" && series[name].some(Boolean),
    of: (series, i, value) => (series[name][i] && value ? series[name][i] / value / 1e9 : undefined),
  });
  const SCALES = {
    value: { label: "Value", unit: (series) => series.unit, suits: () => true, of: (series, i, value) => value },
    flops: rate("flops", "GFLOP/s"),
    bytes: rate("bytes", "GB/s"),
    relative: {
      label: "Relative",
      unit: () => "× baseline",
      suits: () => true,
      of: (series, i, value, baseline) => (baseline ? value / baseline : undefined),
    },
  };
  const valuesOf = (series, adjusted) => (adjusted && series.adjusted) || series.value;

  // `valued` have a figure, and `failed` a failure. The baseline is the last point up to `base`.
  function along(series, timeline, { scale, base, adjusted, statuses }) {
    const values = valuesOf(series, adjusted);
    const all = [...series.position.keys()]
      .map((index) => ({ index, place: timeline.places.get(series.position[index]) }))
      .filter(({ place }) => place !== undefined)
      .sort((a, b) => a.place - b.place);
    const good = all.filter(({ index }) => series.status[index] === 0 && series.onLine[index]);
    const leadsToBase = ({ index }) => base && timeline.leadsTo(series.position[index], base.position);
    const baseline = values[(good.findLast(leadsToBase) ?? good[0])?.index];
    const y = (index, value = values[index]) => scale.of(series, index, value, baseline);
    for (const point of all) point.y = series.status[point.index] === 0 ? y(point.index) : undefined;
    return {
      y,
      valued: all.filter((point) => point.y !== undefined),
      failed: all.filter(({ index }) => !["ok", "skipped"].includes(statuses[series.status[index]])),
    };
  }

  // The index of the point that counts at the newest of these commits that has an ordinary one.
  const newest = (series, positions) => series.position.findLastIndex(
    (position, i) => series.onLine[i] && series.stands[i] && positions.has(position),
  );

  // The verdict's level at a commit that has a value, with the machine taken out.
  function levelAt({ levels }, position) {
    let [low, high] = [0, levels.length];
    while (high - low > 1) {
      const middle = (low + high) >> 1;
      if (levels[middle][0] <= position) low = middle;
      else high = middle;
    }
    return levels[low]?.[1];
  }

  return { SCALES, valuesOf, along, newest, levelAt };
})();
