// What the trend has besides its lines: the look of its markers, and labels for tags and the fork.
"use strict";

KT.marks = (() => {
  const { format, plot } = KT;
  const LETTER_PIXELS = 7;
  const LONGEST_LABEL = 32;
  const MOST_RULES = 30;
  const TONES = {
    worse: { colour: "--worse", size: 14, meaning: "open regression" },
    unconfirmed: { colour: "--worse", size: 12, open: true, meaning: "unconfirmed regression" },
    better: { colour: "--better", size: 12, meaning: "improvement" },
    settled: { colour: "--muted", size: 11, open: true, meaning: "change that needs no action" },
    minor: { colour: "--muted", size: 7, meaning: "too small to act on" },
  };
  const ROLES = {
    "other environment": { symbol: "diamond-open", glyph: "◇", meaning: "measured out of turn, in another environment" },
    excluded: { symbol: "circle-x-open", glyph: "⊗", meaning: "excluded run" },
    trial: { symbol: "square-open", glyph: "□", meaning: "a bisection's trial" },
  };

  // A marker points, and its percentage counts, the way that the line goes on this scale.
  function step(change, series, scale) {
    const valueRises = (change.verdict === "regression") !== Boolean(series.higher);
    const rises = valueRises !== Boolean(scale.inverted);
    const { colour, size, open, meaning } = TONES[change.tone === "worse" && change.state === "unconfirmed" ? "unconfirmed" : change.tone];
    const moved = change.ratio && (scale.inverted ? `${format.change(1, change.ratio)} ${scale.label}` : format.change(change.ratio, 1));
    return {
      size,
      symbol: `triangle-${rises ? "up" : "down"}`,
      fill: plot.css(open ? "--card" : colour),
      edge: plot.css(open ? colour : "--card"),
      key: { glyph: (rises ? "▲△" : "▼▽")[Number(Boolean(open))], colour, meaning },
      words: [`${change.kind}${moved ? ` ${moved}` : ""}: ${change.effect} (${change.standing})`, ...change.remarks],
    };
  }

  // Of labels that would print over each other, the first.
  function apart(labels, timeline) {
    const pixels = Math.min(innerWidth - 110, 1000);
    const kept = [];
    for (const [place, text] of labels) {
      const [share, width] = [timeline.share(place), Math.min(text.length, LONGEST_LABEL) * LETTER_PIXELS];
      const before = [0, 0.5, 0.5, 1, 1][Math.floor(4 * share)];
      const left = share * pixels - before * width;
      if (kept.every((other) => left >= other.right || left + width <= other.left)) {
        kept.push({ place, text, left, right: left + width, xanchor: ["left", "center", "right"][2 * before] });
      }
    }
    return kept;
  }

  // `labels` maps places to texts. The newest get a rule, and the fork always does.
  function rules(labels, timeline) {
    const { commits, fork, xs, byDate } = timeline;
    const inView = [...labels].filter(([place]) => timeline.inView(place)).sort(([a], [b]) => b - a);
    const shown = inView.slice(0, MOST_RULES);
    const upright = (x0, x1, look) => ({ x0, x1, yref: "paper", y0: 0, y1: 1, layer: "below", ...look });
    const rule = (place, line) => upright(xs[place], xs[place], { type: "line", line });
    const shapes = shown.map(([place]) => rule(place, { color: plot.css("--muted"), width: 1, dash: "dot" }));
    if (fork) {
      const end = byDate ? xs[fork.tip] : fork.tip + 0.5;
      shapes.push(
        upright(xs[fork.place], end, { type: "rect", fillcolor: plot.css("--link"), opacity: 0.08, line: { width: 0 } }),
        rule(fork.place, { color: plot.css("--link"), width: 1.5 }),
      );
      if (timeline.inView(fork.place)) shown.unshift([fork.place, `fork at ${commits[fork.place].short}`]);
    }
    const annotations = apart(shown, timeline).map(({ place, text, xanchor }) => ({
      x: xs[place], yref: "paper", y: 1, yanchor: "bottom", xanchor, showarrow: false, text: plot.label(text, LONGEST_LABEL),
    }));
    return { shapes, annotations, unmarked: Math.max(0, inView.length - MOST_RULES) };
  }

  return { ROLES, step, rules };
})();
