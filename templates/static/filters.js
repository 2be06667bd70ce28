// Choosing which of a kernel's series to show, by parameter and machine.
"use strict";

KT.filters = (() => {
  const { buttons, choose, select } = KT.view;
  const MOST_LINES = 16;
  const MOST_BUTTONS = 8;
  const ALL = "\u2217";
  const collator = new Intl.Collator("en", { numeric: true });

  function inOrder(a, b) {
    const difference = Number(a) - Number(b);
    return Number.isNaN(difference) ? collator.compare(a, b) : difference;
  }

  // Every parameter, and the machine, with the values that occur.
  function dimensions(allSeries) {
    const names = [...new Set(allSeries.flatMap((series) => [...series.params.keys()]))].sort();
    return [
      ...names.map((name) => ({ name, key: `p.${name}`, of: (series) => series.params.get(name) ?? "" })),
      { name: "machine", key: "machine", of: (series) => series.machine },
    ].map((each) => ({ ...each, values: [...new Set(allSeries.map(each.of))].sort(inOrder) }));
  }

  // With nothing chosen, narrow a large kernel until its chart can be read.
  function opening(allSeries, varying) {
    const picked = new Map();
    let left = allSeries;
    for (const dimension of varying.toSorted((a, b) => a.values.length - b.values.length)) {
      const value = dimension.of(left[0]);
      const narrowed = left.filter((series) => dimension.of(series) === value);
      if (left.length > MOST_LINES && narrowed.length >= MOST_LINES / 2 && narrowed.length < left.length) {
        picked.set(dimension.key, [value]);
        left = narrowed;
      }
    }
    return picked;
  }

  function apply(allSeries, choices) {
    const all = dimensions(allSeries);
    const varying = all.filter(({ values }) => values.length > 1);
    const untouched = !varying.some(({ key }) => choices.has(key));
    const picked = untouched
      ? opening(allSeries, varying)
      : new Map(varying.map(({ key }) => [key, choices.getAll(key).filter((value) => value !== ALL)]));
    const valuesOf = ({ key }) => picked.get(key) ?? [];
    const matching = allSeries.filter((series) => varying.every(
      (dimension) => !valuesOf(dimension).length || valuesOf(dimension).includes(dimension.of(series)),
    ));

    function control(dimension) {
      const current = valuesOf(dimension);
      const set = (values) => choose({ ...Object.fromEntries(picked), [dimension.key]: values.length ? values : ALL });
      const options = [[ALL, "all"], ...dimension.values.map((value) => [value, value || "none"])];
      if (options.length > MOST_BUTTONS) {
        return select(dimension.name, options, current[0] ?? ALL, (value) => set(value === ALL ? [] : [value]));
      }
      const toggled = (value) => (current.includes(value) ? current.filter((v) => v !== value) : [...current, value]);
      return buttons(
        dimension.name,
        options,
        (value) => (value === ALL ? !current.length : current.includes(value)),
        (value) => set(value === ALL ? [] : toggled(value)),
      );
    }

    const telling = varying.filter((dimension) => new Set(matching.map(dimension.of)).size > 1);
    const describe = (chosen, series) => chosen
      .filter((dimension) => dimension.of(series))
      .map((dimension) => (dimension.key === "machine" ? series.machine : `${dimension.name}=${dimension.of(series)}`))
      .join(" ");
    return {
      matching,
      controls: varying.map(control),
      shared: describe(all.filter(({ values }) => values.length === 1), allSeries[0]),
      label: (series) => describe(telling.length ? telling : varying, series),
    };
  }

  return { apply, MOST_LINES };
})();
