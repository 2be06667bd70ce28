// Loading the site's data files, and undoing the packing of site_builder/packing.py.
"use strict";

window.KT = (() => {
  const root = document.documentElement.dataset.root;
  const scripts = new Map();
  const received = new Map();

  // Script tags rather than fetch, which a page opened from disk may not use.
  function script(path) {
    if (!scripts.has(path)) {
      scripts.set(path, new Promise((resolve, reject) => {
        const tag = document.createElement("script");
        tag.src = root + path;
        tag.onload = resolve;
        tag.onerror = () => {
          scripts.delete(path);
          reject(new Error(`${path} could not be loaded. If the site was rebuilt, reload the page.`));
        };
        document.head.append(tag);
      }));
    }
    return scripts.get(path);
  }

  const unpacked = new Map();
  async function load(name, unpack = (data) => data) {
    await script(`data/${name}.js`);
    if (!unpacked.has(name)) unpacked.set(name, unpack(JSON.parse(received.get(name))));
    return unpacked.get(name);
  }

  function runs(packed) {
    const values = [];
    for (let i = 0; i < packed.length; i += 2) {
      for (let n = 0; n < packed[i + 1]; n++) values.push(packed[i]);
    }
    return values;
  }

  function steps(packed) {
    let sum = 0;
    return runs(packed).map((step) => (sum += step));
  }

  // Dividing by an exact power of ten gives the nearest double; multiplying by 1e-9 does not.
  const scaled = (whole, exponent) => (exponent < 0 ? whole / 10 ** -exponent : whole * 10 ** exponent);

  const history = () => load("history", (data) => {
    const parent = steps(data.parent);
    const counts = Object.entries(data.counts).map(([name, packed]) => [name, runs(packed)]);
    const [unbuilt, outside] = [new Set(data.unbuilt), new Set(data.outsideGit)];
    const commits = data.id.map((id, position) => ({
      id,
      position,
      short: data.names[position] ?? id.slice(0, 8),
      page: `${root}commits/${id}.html`,
      subject: data.subject[position],
      author: data.authors[data.author[position]],
      time: data.time[position],
      parent: parent[position],
      tags: data.tags[position] ?? [],
      unbuilt: unbuilt.has(position),
      inGit: !outside.has(position),
      ...Object.fromEntries(counts.map(([name, column]) => [name, column[position]])),
    }));
    const lines = data.lines.map(([name, tip]) => ({ name, tip }));
    function along(line) {
      const chain = [];
      for (let at = line?.tip ?? -1; at >= 0; at = parent[at]) chain.push(commits[at]);
      return chain.reverse();
    }
    // By hash, or the start of one, or by tag.
    const find = (name) => (name ? commits.findLast((c) => c.tags.includes(name) || c.short === name || c.id.startsWith(name)) : undefined);
    const line = (name) => lines.find((each) => each.name === name);
    return { commits, lines, along, find, line, statuses: data.statuses, forge: data.forge };
  });

  const kernels = () => load("kernels", (rows) => rows.map(([id, suite, name]) => ({ id, suite, name })));

  const kernel = (id) => load(`kernels/${id}`, (data) => {
    const withPage = new Set(data.withPage);
    const linked = (change) => ({ ...change, page: withPage.has(change.finding) && `${root}findings/${change.finding}.html` });
    const unbuilt = new Map(Object.entries(data.unbuilt));
    function adjusted(values, unit, width, base64) {
      const { buffer } = Uint8Array.from(atob(base64), (letter) => letter.charCodeAt(0));
      const logs = width === 1 ? new Int8Array(buffer) : new Int16Array(buffer);
      return values.map((value, i) => value / Math.exp(unit * logs[i]));
    }
    function unpack(series) {
      const value = series.value.map((whole) => scaled(whole + series.centre, series.exponent));
      const role = runs(series.role);
      return {
        ...series,
        params: new Map(series.params),
        position: steps(series.position),
        value,
        adjusted: series.takenOut && adjusted(value, ...series.takenOut),
        changes: series.changes.filter(({ kind }) => kind !== "failure").map(linked),
        failures: series.changes.filter(({ kind }) => kind === "failure").map(linked),
        unbuilt: unbuilt.get(series.machine) ?? [],
        spread: (series.spread ?? []).map((perMille) => (perMille < 0 ? undefined : perMille / 1000)),
        role: role.map((number) => data.roles[number]),
        onLine: role.map((number) => number === 0),
        reason: (index) => data.texts[series.reason[index]],
        environment: (index) => data.texts[series.environment[index]]?.split("\n"),
        ...Object.fromEntries(["status", "stands", "flops", "bytes"].map((name) => [name, runs(series[name])])),
      };
    }
    return { series: data.series.map(unpack), outages: data.outages.map(linked) };
  });

  const series = () => load("series", (rows) => rows.map((row) => ({ ...row, params: new Map(row.params) })));

  // A commit's results, by the number of their series.
  async function results(commit) {
    const [all] = await Promise.all([series(), script(`data/commits/${commit.id}.js`)]);
    return load(`commits/${commit.id}`, (data) => {
      const [status, base] = [runs(data.status), runs(data.base)];
      return new Map(steps(data.series).map((number, i) => [
        number,
        { status: status[i], base: base[i], value: scaled(data.value[i] + all[number].centre, all[number].exponent) },
      ]));
    });
  }

  const clusterSection = (name) => load(`nodes/${name}`, (data) => ({
    ...data,
    ranks: data.ranks.map(([rank, total, slow, node, socket, core, celsius, clock]) => (
      { rank, total, slow, node, socket, core, celsius, clock })),
  }));

  const receive = (name, json) => received.set(name, json);
  return { root, receive, data: { script, history, kernels, kernel, series, results, clusterSection } };
})();
