// Narrowing the commits between a good and a bad one, from the results that are stored.
"use strict";

KT.suspects = (() => {
  const { data, format } = KT;
  const { el } = KT.view;

  // The series that got worst between two commits, in units of its noise.
  async function mostChanged(good, bad) {
    if (!good.results || !bad.results) return undefined;
    const [all, kernels, before, after] = await Promise.all([data.series(), data.kernels(), data.results(good), data.results(bad)]);
    let best;
    for (const [number, now] of after) {
      const then = before.get(number);
      if (then?.status !== 0) continue;
      const { higher, noise } = all[number];
      const size = now.status ? Infinity : (higher ? -1 : 1) * Math.log(now.value / then.value) / Math.max(noise ?? 0, 0.01);
      if (size > (best?.size ?? -Infinity)) best = { size, number };
    }
    if (!best) return undefined;
    const { kernel } = all[best.number];
    const { series } = await data.kernel(kernels[kernel].id);
    return series[best.number - all.findIndex((each) => each.kernel === kernel)];
  }

  // The split that the fewest results contradict. `between` runs from the good commit to the bad.
  function narrow(between, series) {
    const index = new Map(series ? [...series.position.keys()].filter((i) => series.onLine[i]).map((i) => [series.position[i], i]) : []);
    const measured = between.filter(({ position }) => index.has(position));
    const [first, last] = [measured[0], measured.at(-1)].map((commit) => index.get(commit?.position));
    const whole = { from: 0, to: between.length - 1 };
    if (measured.length < 2 || series.status[first]) return whole;
    const [low, high] = [series.value[first], series.value[last]];
    if (!series.status[last] && Math.abs(Math.log(high / low)) < Math.max(0.02, 3 * (series.noise ?? 0))) return { ...whole, same: true };
    const usable = measured.filter(({ position }) => [0, series.status[last]].includes(series.status[index.get(position)]));
    const isBad = ({ position }) => {
      const at = index.get(position);
      return series.status[last] ? series.status[at] !== 0 : (series.value[at] - low) / (high - low) > 0.5;
    };
    let [errors, fewest, split] = [0, Infinity, 1];
    for (let at = 1; at < usable.length; at++) {
      errors += isBad(usable[at - 1]) ? 1 : -1;
      if (errors < fewest) [fewest, split] = [errors, at];
    }
    return { from: between.indexOf(usable[split - 1]), to: between.indexOf(usable[split]) };
  }

  // Returns the panel's content and the suspects.
  async function explain(history, line, good, bad, chosen) {
    const between = line.slice(line.indexOf(good), line.indexOf(bad) + 1);
    if (!line.includes(good) || between.length < 2) return { content: ["The good commit must be older than the bad one, on this branch."], commits: [] };
    const series = chosen ?? await mostChanged(good, bad);
    const { from, to, same } = narrow(between, series);
    const commits = between.slice(from + 1, to + 1);
    const link = (commit) => el("a", { class: "hash", href: commit.page }, commit.short);
    let finding = [`${format.counted(commits.length, "suspect")}. Measure `, link(between[(from + to) >> 1]), " next."];
    if (commits.length === 1) finding = ["The stored results point at ", link(commits[0]), ` ${commits[0].subject}`];
    if (same) finding = ["In the stored results, the two ends differ by no more than noise."];
    const [older, newer] = [between[from], between[to]];
    const metric = series && series.metric !== "time" ? ["--metric", series.metric.replace(` (${series.unit})`, "")] : [];
    const command = ["kerneltrend", "bisect", series?.name ?? "CASE", older.id.slice(0, 12), newer.id.slice(0, 12), ...metric].map(format.quoted).join(" ");
    const copy = ({ target }) => navigator.clipboard?.writeText(command).then(() => target.replaceChildren("Copied"), () => {});
    return {
      commits: same ? [] : commits,
      content: [
        el("p", null, finding, series && !chosen && el("small", null, ` Judged by ${series.name}, which worsened most.`)),
        el("pre", { class: "command" }, command),
        el("div", { class: "pills" },
          el("button", { type: "button", onclick: copy }, "Copy command"),
          history.forge && newer.inGit && el("a", { class: "button", href: `${history.forge}compare/${older.id}...${newer.id}` }, "Diff"),
          el("button", { type: "button", onclick: () => KT.view.choose({ good: null, bad: null }) }, "Clear")),
      ],
    };
  }

  return { explain };
})();
