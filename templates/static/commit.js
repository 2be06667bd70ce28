// A commit's full table of results, each beside its value at the commit measured before.
"use strict";

KT.view.show(async () => {
  const { data, format } = KT;
  const { el, seriesLink, statusPill, table } = KT.view;
  const card = document.getElementById("results");
  const [history, kernels, allSeries] = await Promise.all([data.history(), data.kernels(), data.series()]);
  const results = await data.results(history.commits[card.dataset.position]);
  const bases = [...new Set([...results.values()].map(({ base }) => base))].filter((base) => base >= 0);
  const earlier = new Map(await Promise.all(bases.map(async (base) => [base, await data.results(history.commits[base])])));
  const severalMachines = new Set([...results.keys()].map((number) => allSeries[number].machine)).size > 1;

  const columns = bases.length
    ? [["Case"], ["Before", "number wide"], ["Value", "number"], ["Change", "number muted"]]
    : [["Case"], ["Value", "number"]];
  card.replaceChildren(...table(columns, [...results], ([number, { status, value, base }]) => {
    const series = allSeries[number];
    const kernel = kernels[series.kernel];
    const details = [format.pairs(series.params), series.metric !== "time" && series.metric, severalMachines && series.machine];
    const name = [
      el("a", { href: seriesLink(kernel, series) }, `${kernel.suite}/${kernel.name}`),
      " ",
      el("small", null, details.filter(Boolean).join(" · ")),
    ];
    const shown = status === 0 ? format.value(value, series.unit) : statusPill(history.statuses[status]);
    if (!bases.length) return [name, shown];
    const before = earlier.get(base)?.get(number);
    if (status !== 0 || before?.status !== 0) return [name, "", shown, ""];
    return [name, format.value(before.value, series.unit), shown, format.change(value, before.value)];
  }));
});
