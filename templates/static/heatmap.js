// Many cases against commits: each cell's colour is its distance from the case's first values.
"use strict";

KT.heatmap = (() => {
  const { format, plot, points } = KT;
  const { el } = KT.view;
  const MOST_COLUMNS = 200;
  const SNAP_PIXELS = 2;
  const FULL_COLOUR = Math.log(1.5);

  // A cell is the median of its commits, so that a spike does not show. Positive is worse.
  function cells(series, places, columns) {
    const { joined, failed } = points.along(series, places, points.SCALES.value);
    const column = ({ place }) => Math.floor((place * columns) / places.size);
    const first = points.median(joined.slice(0, 5).map(({ y }) => y));
    const row = Array.from({ length: columns }, () => undefined);
    for (const [at, own] of Map.groupBy(joined, column)) {
      row[at] = Math.log(points.median(own.map(({ y }) => y)) / first) * (series.higher ? -1 : 1) || 0;
    }
    for (const point of failed) row[column(point)] ??= "failed";
    return row;
  }

  // Returns the elements, and the lines with those that have moved most first.
  function build(lines, commits, onPick) {
    const places = new Map(commits.map(({ position }, place) => [position, place]));
    const columns = Math.min(commits.length, MOST_COLUMNS);
    const rows = lines.map(({ series }) => cells(series, places, columns));
    const canvas = el("canvas", {
      width: columns,
      height: lines.length,
      style: `height:${Math.min(Math.max(lines.length * 6, 160), 500)}px`,
      role: "img",
      "aria-label": "Heat map of cases against commits. The table below lists the same cases.",
    });
    const brush = canvas.getContext("2d");
    const colours = ["--worse-strong", "--better-strong", "--bad"].map(plot.css);
    rows.forEach((row, y) => row.forEach((cell, x) => {
      if (cell === undefined) return;
      brush.fillStyle = colours[cell === "failed" ? 2 : Number(cell < 0)];
      brush.globalAlpha = cell === "failed" ? 1 : Math.min(1, Math.abs(cell) / FULL_COLOUR);
      brush.fillRect(x, y, 1, 1);
    }));

    const hint = `${format.counted(lines.length, "case")} down, commits across. Orange is worse than at first, blue better, red no result. Click a row for its line.`;
    const caption = el("small", null, hint);
    const moved = rows.map((row) => Math.abs(row.findLast((cell) => typeof cell === "number") ?? 0));
    // Rows can be a pixel thin, so the pointer snaps to one close by that has moved clearly more.
    const under = ({ offsetX, offsetY }) => {
      const rowAt = (y) => Math.min(lines.length - 1, Math.max(0, Math.floor((y / canvas.clientHeight) * lines.length)));
      let row = rowAt(offsetY);
      for (let near = rowAt(offsetY - SNAP_PIXELS); near <= rowAt(offsetY + SNAP_PIXELS); near++) {
        if (moved[near] > moved[row] + FULL_COLOUR / 10) row = near;
      }
      return [row, Math.min(columns - 1, Math.max(0, Math.floor((offsetX / canvas.clientWidth) * columns)))];
    };
    canvas.onmousemove = (event) => {
      const [y, x] = under(event);
      const cell = rows[y][x];
      const amount = typeof cell === "number" ? format.change(Math.exp(lines[y].series.higher ? -cell : cell), 1) : "no result";
      caption.textContent = `${lines[y].label}: ${amount} near ${commits[Math.floor((x * commits.length) / columns)].short}`;
    };
    canvas.onmouseleave = () => caption.replaceChildren(hint);
    canvas.onclick = (event) => onPick(lines[under(event)[0]]);

    const ranked = [...lines.keys()].sort((a, b) => moved[b] - moved[a]).map((at) => lines[at]);
    return { elements: [canvas, caption], ranked };
  }

  return { build };
})();
