// Filtering, sorting and extending the front page's lists, from the files of site_builder/parts/listings.py.
// It stands alone, and loads nothing until it is asked to, to keep that page light.
"use strict";

(() => {
  const form = document.getElementById("narrowing");
  const FILTERS = ["suite", "machine", "state"];
  const choices = () => new URLSearchParams(location.hash.slice(1));
  const number = (count) => count.toLocaleString("en");

  const [loading, receivers] = [new Map(), new Map()];
  window.KT = { receive: (name, json) => receivers.get(name)(JSON.parse(json)) };
  function load(name) {
    if (!loading.has(name)) {
      loading.set(name, new Promise((resolve, reject) => {
        receivers.set(`front/${name}`, resolve);
        const onerror = () => {
          loading.delete(name);
          reject(new Error("A list could not be loaded. If the site was rebuilt, reload the page."));
        };
        document.head.append(Object.assign(document.createElement("script"), { src: `data/front/${name}.js`, onerror }));
      }));
    }
    return loading.get(name);
  }

  function build(tree, namespace = document.body.namespaceURI) {
    if (typeof tree === "string") return tree;
    const [tag, attributes, ...children] = tree;
    const element = document.createElementNS(tag === "svg" ? "http://www.w3.org/2000/svg" : namespace, tag);
    for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
    element.append(...children.map((child) => build(child, element.namespaceURI)));
    return element;
  }

  // A filter passes over the lists that it says nothing about: a machine has no state.
  function matcher(chosen) {
    const words = (chosen.get("search") ?? "").toLowerCase().split(/\s+/).filter(Boolean);
    const filters = FILTERS.map((key) => [key, chosen.get(key)]).filter(([, value]) => value);
    const hasWords = (name) => words.every((word) => name.toLowerCase().includes(word));
    if (!words.length && !filters.length) return null;
    return (keys) => filters.every(([key, value]) => keys[key]?.includes(value) ?? true) && (keys.names?.some(hasWords) ?? true);
  }

  function sortOf(chosen) {
    const [, minus, key] = /^(-?)(name|cases|change)$/.exec(chosen.get("sort")) ?? [null, "", "name"];
    return { key, reversed: minus === "-" };
  }

  const lists = [...document.querySelectorAll("section[data-total]")].map((section) => ({
    section,
    body: section.querySelector(".items"),
    first: [...section.querySelector(".items").children],
    total: Number(section.dataset.total),
    pageSize: Number(section.dataset.pageSize),
  }));

  async function contentOf({ section, first, total, pageSize }, chosen) {
    const matches = matcher(chosen);
    const { key, reversed } = sortOf(section.id === "kernels" ? chosen : new URLSearchParams());
    const asked = Math.max(0, parseInt(chosen.get(`show.${section.id}`)) || 0);
    if (!matches && !asked && key === "name" && !reversed) return { items: first, count: total };
    const { keys, piece } = await load(section.id);
    const found = [...keys.keys()].filter((at) => matches?.(keys[at]) ?? true);
    // Names are in order already; figures start with the largest.
    if (key !== "name") found.sort((a, b) => keys[b][key] - keys[a][key]);
    if (reversed) found.reverse();
    const isFolded = "folded" in section.dataset && chosen.get("state") !== section.id;
    const shown = found.slice(0, asked || (isFolded ? 0 : pageSize));
    const items = shown.map(async (at) => build((await load(`${section.id}-${Math.floor(at / piece)}`))[at % piece]));
    return { items: await Promise.all(items), count: found.length };
  }

  function show({ section, body, total, pageSize }, { items, count }) {
    const [button, left] = [section.querySelector(".rest"), count - items.length];
    body.replaceChildren(...items);
    section.classList.toggle("empty", !count);
    section.querySelector(".count").textContent = count === total ? number(total) : `${number(count)} of ${number(total)} match`;
    button.hidden = !left;
    button.textContent = `Show ${Math.min(left, pageSize)}${items.length ? " more" : ""}${left > pageSize ? ` of ${number(left)}` : ""}`;
  }

  function offer(select, values) {
    const offered = new Set([...select.options].map(({ value }) => value));
    for (const value of values) if (!offered.has(value)) select.add(new Option(value, value));
  }

  function showControls(chosen) {
    for (const key of [...FILTERS, "search"]) {
      const [field, value] = [form.elements[key], chosen.get(key) ?? ""];
      if (field.options) offer(field, [value]);
      if (field.value !== value) field.value = value;
    }
    form.querySelector("[type=reset]").hidden = !matcher(chosen);
    const { key, reversed } = sortOf(chosen);
    for (const button of document.querySelectorAll("[data-sort]")) {
      const direction = (key === "name") === reversed ? "descending" : "ascending";
      button.parentElement.setAttribute("aria-sort", button.dataset.sort === key ? direction : "none");
    }
  }

  async function draw() {
    const [hash, chosen, problem] = [location.hash, choices(), document.getElementById("problem")];
    showControls(chosen);
    try {
      const contents = await Promise.all(lists.map((list) => contentOf(list, chosen)));
      if (hash !== location.hash) return; // a later choice has overtaken this one
      lists.forEach((list, at) => show(list, contents[at]));
      problem.hidden = true;
    } catch (error) {
      Object.assign(problem, { textContent: error.message, hidden: false });
    }
  }

  function choose(changes, method = "pushState") {
    const all = choices();
    for (const [key, value] of Object.entries(changes)) {
      if (value) all.set(key, value);
      else all.delete(key);
    }
    history[method](null, "", `#${all}`);
    draw();
  }

  form.addEventListener("input", ({ target: { name, value } }) => choose({ [name]: value }, name === "search" ? "replaceState" : "pushState"));
  form.addEventListener("submit", (event) => event.preventDefault());
  form.addEventListener("reset", () => choose(Object.fromEntries([...FILTERS, "search"].map((key) => [key, ""]))));
  for (const select of form.querySelectorAll("[data-partial]")) {
    const complete = async () => offer(select, (await load("choices"))[select.name]);
    for (const event of ["pointerenter", "focus"]) select.addEventListener(event, complete);
  }
  for (const { section, body, pageSize } of lists) {
    section.querySelector(".rest").onclick = () => choose({ [`show.${section.id}`]: body.children.length + pageSize }, "replaceState");
  }
  for (const button of document.querySelectorAll("[data-sort]")) {
    const { sort } = button.dataset;
    button.onclick = () => choose({ sort: (choices().get("sort") ?? "name") === sort ? `-${sort}` : sort });
  }
  addEventListener("popstate", draw);
  if (location.hash) draw();
})();
