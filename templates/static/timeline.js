// The x axis of the kernel page: which commits it has, and which of them are in view.
"use strict";

KT.timeline = (() => {
  const { plot, zoom } = KT;
  const { buttons, choose } = KT.view;
  const WHOLE = zoom.cleared("from", "to", "since", "until");
  const NEAR_FORK = 20;

  // Dates are text in UTC, since Plotly would shift a number into the reader's time zone.
  const dateText = (seconds) => new Date(seconds * 1000).toISOString().slice(0, 19);
  const secondsOf = (text) => Date.parse(text?.length > 10 ? `${text.replace(" ", "T").replace(/Z$/, "")}Z` : text) / 1000;

  // A side branch's own commits come after its fork, and the rest of the trunk after those. So
  // each place has one commit, and the trunk's line passes beside the branch's.
  function arrange(history, line) {
    const [chain, trunk] = [history.along(line), history.along(history.lines[0])];
    const shared = chain.findLastIndex(({ position }) => position < trunk.length) + 1;
    const forks = shared > 0 && shared < chain.length;
    const later = forks ? trunk.slice(chain[shared - 1].position + 1) : [];
    const fork = forks && { place: shared - 1, tip: chain.length - 1, branch: line.name, trunk: history.lines[0].name };
    const onTrunk = (position) => position < trunk.length;
    const leadsTo = (position, target) => position <= target
      && (!fork || onTrunk(target) || !onTrunk(position) || position <= chain[fork.place].position);
    return { chain, commits: [...chain, ...later], fork, onTrunk, leadsTo };
  }

  function of(history, line, shown, choices) {
    const arranged = arrange(history, line);
    const { commits, fork } = arranged;
    const last = commits.length - 1;
    const dated = commits.every(({ time }) => time !== null);
    const byDate = dated && choices.get("x") === "date";
    const given = byDate
      ? ["since", "until"].map((key) => secondsOf(choices.get(key)))
      : ["from", "to"].map((key) => commits.indexOf(history.find(choices.get(key)))).map((place) => (place < 0 ? NaN : place));
    const coordinates = commits.map(({ time }, place) => (byDate ? time : place));
    const places = new Map(commits.map(({ position }, place) => [position, place]));
    // A kernel that is younger than the project starts at its own first result.
    const firsts = shown.flatMap(({ position }) => places.get(position.find((each) => places.has(each))) ?? []);
    const start = firsts.length ? Math.min(plot.extent(firsts)[0], fork ? fork.place : last) : 0;
    const whole = plot.extent(coordinates.slice(start));
    const ends = given.map((end, i) => (Number.isNaN(end) ? whole[i] : end)).sort((a, b) => a - b);
    const isZoomed = !given.every(Number.isNaN);
    const inView = (place) => coordinates[place] >= ends[0] && coordinates[place] <= ends[1];
    const visible = commits.filter((_, place) => inView(place));

    // Commits and dates outlast a rebuild of the site, as places would not.
    function spanning(some, asDates = byDate) {
      if (!some.length) return WHOLE;
      const [since, until] = asDates ? plot.extent(some.map(({ time }) => time)).map(dateText) : [];
      return { ...WHOLE, ...(asDates ? { since, until } : { from: some[0].short, to: some.at(-1).short }) };
    }

    function zoomChoices(range) {
      if (!range) return range === null ? WHOLE : {};
      if (byDate) return { since: dateText(Math.round(secondsOf(range[0]))), until: dateText(Math.round(secondsOf(range[1]))) };
      const [from, to] = [Math.ceil(range[0]), Math.floor(range[1])].map((place) => Math.min(last, Math.max(0, place))).sort((a, b) => a - b);
      return spanning(commits.slice(from, to + 1));
    }

    function controls() {
      const ranges = new Map([50, 200, 1000].filter((count) => count <= last - start).map((count) => [`Last ${count}`, commits.slice(-count)]));
      const nearFork = fork && commits.slice(Math.max(start, fork.place - NEAR_FORK), fork.tip + 1 + NEAR_FORK);
      if (nearFork && nearFork.length <= last - start) ranges.set("Near the fork", nearFork);
      const wanted = (name) => spanning(ranges.get(name) ?? []);
      const isChosen = (name) => (name === "All" ? !isZoomed : Object.entries(wanted(name)).every(([key, value]) => choices.get(key) === value));
      return [
        dated && buttons("Along", [["commit", "Commits"], ["date", "Dates"]], (x) => (x === "date") === byDate,
          (x) => choose({ x, ...spanning(isZoomed ? visible : [], x === "date") })),
        (ranges.size > 0 || isZoomed) && buttons("Range", ["All", ...ranges.keys()].map((name) => [name, name]), isChosen,
          (name) => choose({ ...wanted(name), ymin: null, ymax: null })),
      ];
    }

    // Places, labelled with hashes: on an axis of hashes, Plotly would take 12e4567 for a number.
    function axis() {
      if (byDate) {
        const margin = Number(ends[0] === ends[1]);
        return { type: "date", ...(isZoomed ? { range: [ends[0] - margin, ends[1] + margin].map(dateText) } : { autorange: true }) };
      }
      const tickvals = ticks(visible.length).map((at) => ends[0] + at);
      return { range: [ends[0] - 0.5, ends[1] + 0.5], tickvals, ticktext: tickvals.map((place) => plot.label(commits[place].short)) };
    }

    return {
      ...arranged, places, byDate, isZoomed, visible, inView, controls, axis,
      xs: byDate ? coordinates.map(dateText) : coordinates,
      share: (place) => (coordinates[place] - ends[0]) / (ends[1] - ends[0] || 1), // of the width
      choices: zoomChoices,
    };
  }

  // Which of so many commits get a label.
  function ticks(count) {
    const step = Math.ceil(count / Math.max(2, Math.floor(Math.min(innerWidth, 1100) / 130)));
    return Array.from({ length: Math.ceil((count - (step >> 1)) / step) || 0 }, (_, i) => (step >> 1) + i * step);
  }

  return { WHOLE, of, ticks };
})();
