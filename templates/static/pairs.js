// Pairing the results of two sides, and judging each pair by its own noise.
"use strict";

KT.pairs = (() => {
  const SMALLEST = Math.log(1.03);
  const OF_A_BACKEND = ["backend", "threads", "cache"];
  const ORDER = ["failed", "worse", "better", "unsure", "new", "missing", "unchanged"];

  // A side has `results`, and a `machine` and a `backend` that may be empty, for all.
  function rows(allSeries, base, head) {
    const acrossBackends = base.backend !== head.backend;
    const acrossMachines = acrossBackends || base.machine !== head.machine;
    const paired = new Map();
    for (const [name, side] of Object.entries({ base, head })) {
      for (const [number, result] of side.results) {
        const series = allSeries[number];
        if ((side.machine && series.machine !== side.machine) || (side.backend && series.params.get("backend") !== side.backend)) continue;
        const params = new Map([...series.params].filter(([key]) => !(acrossBackends && OF_A_BACKEND.includes(key))));
        const shared = JSON.stringify([series.kernel, [...params], series.metric, acrossMachines || series.machine]);
        // Where a side has several for one place, such as two thread counts, the rest stand alone.
        const key = paired.get(shared)?.[name] ? `${shared} ${name} ${number}` : shared;
        paired.set(key, { ...paired.get(key), series, params, [name]: { ...result, noise: series.noise } });
      }
    }
    // About what the largest of this many normal deviates stays under.
    const sigmas = Math.sqrt(2 * Math.log(250 * Math.max(1, paired.size)));
    return [...paired.values()]
      .map((row) => ({ ...row, ...judge(row, sigmas) }))
      .sort((a, b) => ORDER.indexOf(a.verdict) - ORDER.indexOf(b.verdict) || (b.size ?? 0) - (a.size ?? 0));
  }

  function judge({ series, base, head }, sigmas) {
    if (head?.status !== 0) return { verdict: head?.failed && !base?.failed ? "failed" : "missing" };
    if (base?.status !== 0) return { verdict: "new" };
    if (head.value === base.value) return { verdict: "unchanged", speedUp: 1 };
    const size = Math.abs(Math.log(head.value / base.value)) || Infinity;
    const speedUp = series.higher ? head.value / base.value : base.value / head.value;
    if (base.noise === null || head.noise === null) return { verdict: "unsure", size, speedUp };
    const threshold = Math.max(SMALLEST, sigmas * Math.hypot(base.noise, head.noise));
    const moved = (head.value > base.value) === Boolean(series.higher) ? "better" : "worse";
    return { verdict: size > threshold ? moved : "unchanged", size, speedUp, threshold: Math.expm1(threshold) };
  }

  return { ORDER, rows };
})();
