// A time's share of the limit that its machine's roofs set: `share_of` in verdicts/roofline.py.
"use strict";

KT.limits = (() => {
  const { el } = KT.view;

  // Undefined unless the work that the case stated at that commit has a limit.
  function of(stretches, position, seconds) {
    const work = stretches?.findLast(({ from }) => from <= position);
    const limit = work && (work.limits.find(({ passedAt }) => seconds >= passedAt) ?? work.limits.at(-1));
    return limit && { ...work, peak: limit.peak, share: limit.seconds / seconds, words: limit.words[Number(seconds < limit.passedAt)] };
  }

  const percent = (share) => KT.format.percent(share < 0.0995 ? Math.ceil(1000 * share) / 1000 : share);

  const cell = ({ share, words }) => el("span", { class: "share" },
    el("meter", { value: share, "aria-hidden": "true" }), el("b", null, percent(share)), " ", el("small", null, words));

  return { of, percent, cell };
})();
