// Pairing the results of two sides, as results_db/verdicts/comparisons/stored.py does.
// A row has its `series`, `base` and `head` results, and what verdict.js says of them.
"use strict";

KT.pairs = (() => {
  const { data, format } = KT;
  const { NOT_THE_CODE, alone, judged, withDoubts, withoutFigures } = KT.verdict;
  const OF_A_BACKEND = ["backend", "threads", "cache"];
  const isOtherBenchmark = (then, now) => Boolean(then.version && now.version) && then.version !== now.version;

  // `Setting.changes_since`.
  function settingChanges(then, now) {
    const used = ({ facts, unused }) => [...facts.keys()].filter((key) => !unused.includes(key));
    return [...new Set([...used(then), ...used(now)])].sort()
      .filter((key) => then.unused.length || !now.unused.includes(key))
      .filter((key) => key !== "benchmark version" || isOtherBenchmark(then, now))
      .filter((key) => then.facts.get(key) !== now.facts.get(key))
      .map((key) => `${key} ${then.facts.get(key) ?? "none"} → ${now.facts.get(key) ?? "none"}`);
  }

  // Loads what is needed to judge these [series, base, head], each two results of one series.
  async function withinSeries(triples) {
    const valued = triples.filter(([, base, head]) => !withoutFigures(base, head));
    const commits = [...new Set(valued.flatMap(([, base, head]) => [base.commit, head.commit]))];
    const [{ doubts }, settings, ...files] = await Promise.all([
      data.history(),
      valued.some(([, base, head]) => base.setting !== head.setting) && data.settings(),
      ...commits.map(({ position }) => data.levels(position)),
    ]);
    const levels = new Map(commits.map((commit, i) => [commit, files[i]]));

    function withFigures(series, base, head) {
      const own = settings[series.number];
      const changes = (then, now) => (then.setting === now.setting ? [] : settingChanges(own[then.setting], own[now.setting]));
      const differences = changes(base, head);
      // Where the environments differ, the same commits may have values whose do not.
      const alike = differences.length && head.usable.flatMap((now) => base.usable.map((then) => [then, now])).find((pair) => !changes(...pair).length);
      if (alike) {
        const row = judged(...alike.map(({ adjusted, value }) => alone(adjusted, series.adjusted, value)), series, doubts);
        return { ...withDoubts(row, alike[0].doubtful, alike[1].doubtful), base: { ...base, ...alike[0] }, head: { ...head, ...alike[1] } };
      }
      const stretch = ({ commit, value }) => ({ ...levels.get(commit).get(series.number).stretchAt(commit.position), value });
      const row = judged(stretch(base), stretch(head), series, doubts);
      if (base.doubtful || head.doubtful) return withDoubts(row, base.doubtful, head.doubtful);
      if (row.note !== NOT_THE_CODE || !differences.length) return row;
      const what = isOtherBenchmark(own[base.setting], own[head.setting]) ? "benchmark" : "environment";
      return { ...row, note: `the ${what} changed too: ${differences.join(", ")}` };
    }

    return triples.map(([series, base, head]) => {
      const row = { series, base, head, ...(withoutFigures(base, head, series) ?? withFigures(series, base, head)) };
      if (row.verdict === "unchanged" || !(base?.commit.onTrunk && head?.commit.onTrunk)) return row;
      const [low, high] = [base.commit.position, head.commit.position].sort((a, b) => a - b);
      return { ...row, finding: series.findings?.find(([at]) => low < at && at <= high)?.[1] };
    });
  }

  // A case that is missing in one unit and new in another is one row that cannot be compared.
  function withUnitChangesJoined(rows) {
    const place = ({ series }) => JSON.stringify([series.name, series.machine, series.ownName]);
    const gone = new Map(rows.filter(({ verdict, base }) => verdict === "missing" && base?.status === "ok").map((row) => [place(row), row]));
    const replaced = new Set();
    return rows.map((row) => {
      const old = row.verdict === "new" && gone.get(place(row));
      if (!old || old.series.unit === row.series.unit || replaced.has(old)) return row;
      replaced.add(old);
      return { ...row, verdict: "unsure", note: `not comparable: the unit went from '${old.series.unit}' to '${row.series.unit}'` };
    }).filter((row) => !replaced.has(row));
  }

  // `Comparison.tidy`. Gives the rows, and as `unshared` the metrics that only one side has.
  function tidied(rows, caseOf) {
    const isOneSided = ({ verdict }) => ["new", "missing"].includes(verdict);
    const failed = rows.filter(({ verdict }) => verdict === "failed");
    const timesLast = failed.toReversed().sort((a, b) => (a.series.metric === "time") - (b.series.metric === "time"));
    const failing = new Map(timesLast.map((row) => [caseOf(row), row]));
    const compared = new Set(rows.filter((row) => !isOneSided(row)).map(caseOf));
    const repeats = (row, failure) => failure && failure !== row
      && (row.verdict === "failed" ? row.note === failure.note : row.verdict === "missing" && !row.note);
    const isUnshared = (row) => isOneSided(row) && (row.doubt || !row.note) && !row.series.foreign && compared.has(caseOf(row));
    const told = rows.filter((row) => !repeats(row, failing.get(caseOf(row))));
    const names = told.filter(isUnshared).map(({ series }) => series.ownName ?? series.metric);
    return { rows: told.filter((row) => !isUnshared(row)), unshared: [...new Set(names)].sort() };
  }

  // A side has a `commit`, and a `machine` and a `backend` that may be empty, for all.
  async function resultsOf({ commit, machine, backend }) {
    const [all, { points, unbuilt }] = await Promise.all([data.series(), data.results(commit)]);
    const isWanted = (series) => (!machine || series.machine === machine) && (!backend || series.params.get("backend") === backend);
    const own = [...points].map(([number, result]) => [all[number], result]).filter(([series]) => isWanted(series));
    return { points: new Map(own), unbuilt: unbuilt.filter((each) => !machine || each.machine === machine) };
  }

  // `compare_commits`. Gives the rows, and the series of suites or machines that only one side has.
  async function ofCommits(baseSide, headSide) {
    const [{ points: base }, { points: head, unbuilt }] = await Promise.all([baseSide, headSide].map(resultsOf));
    const place = ({ kernel, machine }) => JSON.stringify([kernel.suite, machine]);
    const failures = new Map(unbuilt.map(({ suite, machine, failure }) => [place({ kernel: { suite }, machine }), failure]));
    const measured = new Set([...head.keys()].map(place));
    const common = new Set([...base.keys()].map(place).filter((each) => measured.has(each) || failures.has(each)));
    const all = [...new Set([...base.keys(), ...head.keys()])];
    const isCompared = (series) => !common.size || common.has(place(series));
    const rows = (await withinSeries(all.filter(isCompared).map((series) => [series, base.get(series), head.get(series)]))).map((row) => {
      const failure = !measured.has(place(row.series)) && failures.get(place(row.series));
      return failure ? { ...row, verdict: "failed", note: failure.split("\n")[0] } : row;
    });
    return { ...tidied(withUnitChangesJoined(rows), ({ series }) => JSON.stringify([series.name, series.machine])), leftOut: all.filter((series) => !isCompared(series)) };
  }

  // `_across`: two machines or backends, by their values as measured. Unless the sides name
  // different machines, backends are paired within each machine that has both.
  async function across(baseSide, headSide) {
    const [{ doubts }, ...sides] = await Promise.all([data.history(), ...[baseSide, headSide].map(resultsOf)]);
    const ignored = baseSide.backend === headSide.backend ? [] : OF_A_BACKEND;
    const withinMachine = baseSide.machine === headSide.machine;
    const machines = sides.map(({ points }) => new Set([...points.keys()].map(({ machine }) => machine)));
    const isCompared = ({ machine }) => !withinMachine || machines.every((own) => own.has(machine));
    const shared = ({ params }) => [...params].filter(([key]) => !ignored.includes(key));
    const variant = ({ params }) => format.pairs([...params].filter(([key]) => key !== "backend" && ignored.includes(key)));
    const key = (series) => JSON.stringify([series.kernel.id, shared(series), series.metric, withinMachine && series.machine]);
    const groups = sides.map(({ points }) => Map.groupBy([...points.keys()].filter(isCompared), key));

    function row(one, other) {
      const [base, head] = [sides[0].points.get(one), sides[1].points.get(other)];
      const series = other ?? one;
      const variants = [...new Set([one, other].filter(Boolean).map(variant))];
      const found = withoutFigures(base, head, series)
        ?? withDoubts(judged(alone(base.value, one.raw), alone(head.value, other.raw), series, doubts), base.doubtful, head.doubtful);
      return { series, base, head, params: new Map(shared(series)), variant: variants.map((each) => each || "–").join(" → ").replace(/^–$/, ""), ...found };
    }

    // A series without its like on the other side, such as a thread count, meets all that are there.
    const rows = [...new Set(groups.flatMap((group) => [...group.keys()]))].flatMap((name) => {
      const [ones, others] = groups.map((group) => group.get(name) ?? [undefined]);
      const alike = (a, b) => a && b && variant(a) === variant(b);
      const isAlone = (series, opposite) => !opposite.some((each) => alike(series, each));
      return ones.flatMap((one) => others
        .filter((other) => alike(one, other) || isAlone(one, others) || isAlone(other, ones))
        .map((other) => row(one, other)));
    });
    const caseOf = ({ series }) => JSON.stringify([series.name, withinMachine && series.machine]);
    return { ...tidied(rows, caseOf), leftOut: sides.flatMap(({ points }) => [...points.keys()]).filter((series) => !isCompared(series)) };
  }

  // Each result of a commit against the commit that measured its series before.
  async function withBases(commit) {
    const [{ commits }, all, { points }] = await Promise.all([data.history(), data.series(), data.results(commit)]);
    const bases = [...new Set([...points.values()].map(({ base }) => base))].filter((base) => base >= 0);
    const earlier = new Map(await Promise.all(bases.map(async (base) => [base, (await data.results(commits[base])).points])));
    return withinSeries([...points].map(([number, head]) => [all[number], earlier.get(head.base)?.get(number), head]));
  }

  return { ofCommits, across, withBases };
})();
