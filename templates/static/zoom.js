// A chart's zoom, kept in the address.
"use strict";

KT.zoom = (() => {
  const cleared = (...keys) => Object.fromEntries(keys.map((key) => [key, null]));
  // A zoom on y means nothing for other series, or in another unit.
  const OF_VALUES = cleared("ymin", "ymax", "size.ymin", "size.ymax");
  // Plotly's own reset returns to the first view, which after a reload is the zoomed one.
  const CONFIG = { doubleClick: "autosize", modeBarButtons: [["zoom2d", "pan2d", "autoScale2d", "toImage"]] };

  // What an event did to an axis: its new ends, null for a reset, or undefined for nothing.
  function moved(event, element, axis) {
    if (event[`${axis}.autorange`]) return null;
    return Object.keys(event).some((key) => key.startsWith(`${axis}.range`)) ? element.layout[axis].range : undefined;
  }

  // An axis of numbers. The address has them in the stored unit, whatever the axis shows.
  function numeric(choices, keys, logarithmic, divisor = 1) {
    const ends = keys.map((key) => Number.parseFloat(choices.get(key)) / divisor).map(logarithmic ? Math.log10 : Number);
    const stored = (end) => String(Number(((logarithmic ? 10 ** end : end) * divisor).toPrecision(7)));
    const isSet = ends.every(Number.isFinite) && ends[0] < ends[1];
    return {
      isSet,
      layout: isSet ? { range: ends, autorange: false } : { autorange: true },
      choices: (range) => (range === undefined ? {} : Object.fromEntries(keys.map((key, i) => [key, range && stored(range[i])]))),
    };
  }

  // Plotly's listener for axes that each turn a range into choices.
  const listener = (element, x, y) => (event) => {
    const changes = { ...x.choices(moved(event, element, "xaxis")), ...y.choices(moved(event, element, "yaxis")) };
    if (Object.keys(changes).length) KT.view.choose(changes);
  };

  return { OF_VALUES, CONFIG, cleared, numeric, listener };
})();
