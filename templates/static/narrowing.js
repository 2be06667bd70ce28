// Which commits between a good and a bad one can be to blame, by verdict.js and the stored levels.
"use strict";

KT.narrowing = (() => {
  const { data } = KT;
  const { byUrgency, judged, withDoubts, withoutFigures } = KT.verdict;

  // `line` is a chain of commits, and `good` and `bad` are places in it, as are all that it gives.
  async function along(history, line, good, bad) {
    const fileOf = ({ position }) => Math.floor(position / history.commitsPerFile);
    const files = new Map(await Promise.all([...new Set(line.map(fileOf))].map(async (n) => [n, await data.levels(n * history.commitsPerFile)])));

    function pointAt(series, at) {
      const own = files.get(fileOf(line[at])).get(series.number);
      const status = own?.statuses.get(line[at].position);
      const doubtful = status === "doubtful" ? "its value may be too good" : undefined;
      if (doubtful || status === "ok") return { at, status: "ok", doubtful, ...own.stretchAt(line[at].position) };
      return status && { at, status };
    }

    // The nearest telling point from one place towards another, both included.
    function nearest(series, from, to, isWanted) {
      for (let at = from; at !== to + (to < from ? -1 : 1); at += to < from ? -1 : 1) {
        const point = pointAt(series, at);
        if (point && isWanted(point)) return point;
      }
      return undefined;
    }

    const compared = (series, base, head) => withoutFigures(base, head, series)
      ?? withDoubts(judged(base, head, series, history.doubts), base.doubtful, head.doubtful);

    // A mark that the series has not measured is stood in for by the nearest result beyond it, or
    // else within. A failure that comes only after the bad mark is taken last.
    function ends(series) {
      const isOk = ({ status }) => status === "ok";
      const hasRun = ({ status }) => status !== "skipped";
      const first = nearest(series, good, 0, isOk) ?? nearest(series, good, bad, isOk);
      const [within, beyond] = [good, line.length - 1].map((towards) => nearest(series, bad, towards, hasRun));
      const isFailing = within && !isOk(within) && (!beyond || !isOk(beyond));
      const last = isFailing ? within : nearest(series, bad, line.length - 1, isOk) ?? beyond ?? within;
      if (!first || !last || first.at >= last.at) return { series };
      return { series, first, last, ...compared(series, first, last) };
    }

    // From the last point that is still as the first, to the next that is already as the last.
    function narrowed(found) {
      const { series, first, last, verdict } = found;
      if (!["failed", "slower", "faster"].includes(verdict)) return { ...found, from: good, to: bad };
      const differ = (base, head) => compared(series, base, head).verdict === verdict && (verdict !== "failed" || base.status === "ok");
      const older = nearest(series, last.at, first.at, (point) => !differ(first, point) && differ(point, last));
      const newer = nearest(series, older.at, last.at, (point) => differ(first, point) && point.status === last.status);
      const isGradual = !differ(older, newer);
      const [from, to] = isGradual ? [good, bad] : [Math.max(good, older.at), Math.min(bad, newer.at)];
      if (from >= to) return { ...found, from: good, to: bad, outside: [older.at, newer.at] };
      const movesAgain = !isGradual && verdict !== "failed" && differ(newer, last);
      return { ...found, from, to, isGradual, movesAgain, isMeasured: newer.at === to && older.at === from };
    }

    // The series that got worst between the marks; undefined if none did.
    function worst(allSeries) {
      const worse = allSeries.map(ends).filter(({ verdict }) => ["failed", "slower"].includes(verdict)).sort(byUrgency);
      for (const found of worse) {
        const result = narrowed(found);
        if (!result.outside) return result;
      }
      return undefined;
    }

    // Whether a commit is "measured", "broken" (it does not build or run), or still "open".
    function stateOf(series, at) {
      const { results, failed, unbuilt } = line[at];
      if (!series) return results > failed ? "measured" : results || unbuilt.length ? "broken" : "open";
      const status = pointAt(series, at)?.status;
      if (status) return status === "ok" ? "measured" : "broken";
      return unbuilt.some(({ suite }) => suite === null || suite === series.kernel.suite) ? "broken" : "open";
    }

    return { of: (series) => narrowed(ends(series)), worst, stateOf };
  }

  return { along };
})();
