// Many cases against commits: each cell's colour is the verdict's level there, against the case's first.
"use strict";

KT.heatmap = (() => {
  const { format, plot, points, timeline: { ticks } } = KT;
  const { choose, el, hashWith } = KT.view;
  const MOST_COLUMNS = 200;
  const SNAP_PIXELS = 2;
  const LABEL_PIXELS = 18;
  const FULL_COLOUR = 1.5;

  // Each is a ratio, "failed", "doubtful", or undefined where nothing was measured. A column's newest point counts.
  function cells(series, columnOf, columns, statuses) {
    const row = Array.from({ length: columns });
    let first;
    series.position.forEach((position, i) => {
      const [column, status] = [columnOf.get(position), statuses[series.status[i]]];
      if (column === undefined || !series.onLine[i] || !series.stands[i] || status === "skipped") return;
      const word = status !== "ok" ? "failed" : series.doubtful(i) && "doubtful";
      const level = word ? undefined : points.levelAt(series, position);
      first ??= level;
      if (row[column] !== "failed") row[column] = word || (level === first ? 1 : Math.abs(level / first));
    });
    return row;
  }

  function paint(rows, lines, height) {
    const canvas = el("canvas", {
      width: rows[0].length, height: rows.length, style: `height:${height}px`,
      tabindex: 0, role: "application", "data-key": "map", "aria-describedby": "map-hint",
      "aria-label": "Heat map of cases against commits",
    });
    const brush = canvas.getContext("2d");
    const [worse, better, bad, flat, muted] = ["--worse-strong", "--better-strong", "--bad", "--soft", "--muted"].map(plot.css);
    function dab(x, y, colour, strength) {
      [brush.fillStyle, brush.globalAlpha] = [colour, strength];
      brush.fillRect(x, y, 1, 1);
    }
    rows.forEach((row, y) => row.forEach((cell, x) => {
      if (cell === undefined) return;
      dab(x, y, { failed: bad, doubtful: muted }[cell] ?? flat, 1);
      // By the root, so that a step of 5% can be seen beside one of 50%.
      const strength = Math.min(1, Math.sqrt(Math.abs(Math.log(cell) / Math.log(FULL_COLOUR))));
      if (strength) dab(x, y, cell > 1 === Boolean(lines[y].series.higher) ? better : worse, strength);
    }));
    return canvas;
  }

  // As many as fit: first the cases that changed, then evenly spaced ones.
  function rowLabels(lines, changed, height, only) {
    const pixels = height / lines.length;
    const step = pixels >= LABEL_PIXELS ? 1 : Math.ceil((2 * LABEL_PIXELS) / pixels);
    const kept = [];
    for (const y of [...changed, ...[...lines.keys()].filter((at) => at % step === 0)]) {
      if (kept.every((other) => Math.abs(other - y) * pixels >= LABEL_PIXELS - 0.01)) kept.push(y);
    }
    return el("div", { class: "map-rows" }, kept.sort((a, b) => a - b).map((y) => el("a", {
      href: hashWith(only(lines[y].series)), tabindex: -1, title: lines[y].label,
      class: changed.includes(y) ? "changed" : null, style: `top:${(y + 0.5) * pixels}px`,
    }, lines[y].label)));
  }

  function build(lines, timeline, { scale, statuses }, only) {
    const measured = new Set(lines.flatMap(({ series }) => series.position.filter((_, i) => series.onLine[i])));
    const commits = timeline.visible.filter(({ position }) => measured.has(position));
    if (commits.length < 2) return undefined;
    const columns = Math.min(commits.length, MOST_COLUMNS);
    const columnOf = new Map(commits.map(({ position }, at) => [position, Math.floor((at * columns) / commits.length)]));
    const rows = lines.map(({ series }) => cells(series, columnOf, columns, statuses));
    const height = Math.min(lines.length * LABEL_PIXELS, 500);
    const canvas = paint(rows, lines, height);
    const changed = [...lines.keys()]
      .filter((y) => lines[y].series.changes.some(({ tone }) => tone === "worse" || tone === "better"))
      .sort((a, b) => lines[a].series.order - lines[b].series.order);

    const caption = el("p", { class: "map-caption", "aria-live": "polite" });
    const cursor = el("div", { class: "map-cursor", hidden: "" }, el("i"));
    const within = (value, count) => Math.min(count - 1, Math.max(0, value));
    let [row, column] = [changed[0] ?? 0, columns - 1];
    function point(y, x) {
      [row, column] = [within(y, lines.length), within(x, columns)];
      const cell = rows[row][column];
      const moved = scale.inverted ? `${format.change(1, cell)} ${scale.label}` : format.change(cell, 1);
      const commit = commits[Math.ceil(((column + 1) * commits.length) / columns) - 1];
      caption.replaceChildren(
        el("a", { href: hashWith(only(lines[row].series)) }, lines[row].label),
        `: ${typeof cell === "number" ? moved : cell ?? "not measured"} ${columns < commits.length ? "near" : "at"} ${commit.short}`,
      );
      cursor.hidden = false;
      cursor.style.cssText = `top:${(100 * row) / lines.length}%;height:${100 / lines.length}%`;
      cursor.firstChild.style.cssText = `left:${(100 * column) / columns}%;width:${100 / columns}%`;
    }
    // Rows can be a pixel thin, so the pointer snaps to one close by that has changed.
    function pointAt({ offsetX, offsetY }) {
      const rowAt = (y) => Math.floor((y / height) * lines.length);
      const near = changed.find((y) => y >= rowAt(offsetY - SNAP_PIXELS) && y <= rowAt(offsetY + SNAP_PIXELS));
      point(changed.includes(rowAt(offsetY)) ? rowAt(offsetY) : near ?? rowAt(offsetY), Math.floor((offsetX / canvas.clientWidth) * columns));
    }
    function open() {
      choose(only(lines[row].series));
      document.getElementById("name").scrollIntoView();
    }
    let touched;
    canvas.onpointerdown = ({ pointerType }) => (touched = pointerType !== "mouse");
    canvas.onmousemove = pointAt;
    canvas.onfocus = () => point(row, column);
    canvas.onclick = (event) => {
      pointAt(event);
      if (!touched) open();
    };
    canvas.onkeydown = (event) => {
      const next = changed[(changed.indexOf(row) + 1) % changed.length] ?? row;
      const to = {
        ArrowUp: [row - 1, column], ArrowDown: [row + 1, column], ArrowLeft: [row, column - 1], ArrowRight: [row, column + 1],
        PageUp: [row - 10, column], PageDown: [row + 10, column], Home: [0, column], End: [Infinity, column], n: [next, column],
      }[event.key];
      if (event.ctrlKey || event.metaKey || event.altKey || (!to && event.key !== "Enter")) return;
      event.preventDefault();
      if (to) point(...to);
      else open();
    };

    const tick = (at) => el("span", { style: `left:${(100 * (at + 0.5)) / commits.length}%` },
      timeline.byDate ? format.day(commits[at].time) : commits[at].short);
    const key = (style, text) => el("span", null, el("i", { class: style }), text);
    return [
      el("div", { class: "map-grid" },
        rowLabels(lines, changed, height, only),
        el("div", { class: "map-cells" }, canvas, cursor),
        el("div", { class: "map-columns" }, ticks(commits.length).map(tick))),
      caption,
      el("p", { class: "map-key" }, key("worse", `worse than at first, up to ${FULL_COLOUR}×`), key("better", "better"),
        key("flat", "same level"), key("failed", "failed"), rows.some((cells) => cells.includes("doubtful")) && key("doubtful", "doubtful"),
        key("absent", "not measured")),
      el("small", { id: "map-hint" },
        `${format.counted(lines.length, "case")} down, ${format.counted(commits.length, "measured commit")} across. `
        + "Click a row for its line, or use the arrow keys and Enter; N goes to the next case that changed."),
    ];
  }

  return { build };
})();
