// A commit's results, each judged against the commit that measured its series before.
"use strict";

(() => {
  const { data, pairs, rows: { plain, view }, verdict: { isJudged, tally } } = KT;
  const { fill, part, show } = KT.view;
  const TITLES = ["Before", "Value"];
  const { position, hasNews } = part("results").dataset;

  function summary(rows) {
    const judged = rows.filter(isJudged);
    if (!judged.length) return `Nothing could be judged: ${tally(rows)}.`;
    if (hasNews || judged.some(({ verdict }) => verdict !== "unchanged")) return `${tally(rows)}.`;
    return `Nothing moved${judged.length < rows.length ? " in the series that could be judged" : ""}: ${tally(rows)}.`;
  }

  show(async (choices) => {
    const commit = (await data.history()).commits[position];
    const rows = await pairs.withBases(commit);
    fill("summary", summary(rows));
    // Findings are made on the trunk only.
    const moved = commit.onTrunk ? [] : rows.filter(({ verdict }) => ["slower", "faster"].includes(verdict));
    if (moved.length) {
      fill("moves", plain(moved, TITLES));
      part("moves").hidden = false;
    }
    fill("results", view(rows, { titles: TITLES }));
    if (choices.has("verdict") && document.activeElement.matches("main a")) part("results").scrollIntoView();
  });
})();
