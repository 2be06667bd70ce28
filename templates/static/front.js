// Searching and sorting the front page's kernels. It stands alone, to keep that page light.
"use strict";

(() => {
  const table = document.getElementById("kernels");
  if (!table) return;
  const search = document.getElementById("search");
  const rows = [...table.tBodies[0].rows];
  const choices = () => new URLSearchParams(location.hash.slice(1));

  function draw() {
    search.value = choices().get("search") ?? "";
    const sort = choices().get("sort") ?? "name";
    const [key, reversed] = [sort.replace("-", ""), sort.startsWith("-")];
    const words = search.value.toLowerCase().split(/\s+/);
    // Names are in order already; figures start with the largest.
    const sorted = key === "name" ? [...rows] : rows.toSorted((a, b) => b.dataset[key] - a.dataset[key]);
    table.tBodies[0].append(...(reversed ? sorted.reverse() : sorted));
    for (const row of rows) row.hidden = !words.every((word) => row.cells[0].textContent.toLowerCase().includes(word));
    for (const button of table.querySelectorAll("[data-sort]")) {
      const direction = (key === "name") === reversed ? "descending" : "ascending";
      button.parentElement.setAttribute("aria-sort", button.dataset.sort === key ? direction : "none");
    }
  }

  function choose(key, value, method) {
    const all = choices();
    all.set(key, value);
    history[method](null, "", `#${all}`);
    draw();
  }

  search.addEventListener("input", () => choose("search", search.value, "replaceState"));
  table.tHead.addEventListener("click", ({ target: { dataset: { sort } } }) => {
    if (sort) choose("sort", (choices().get("sort") ?? "name") === sort ? `-${sort}` : sort, "pushState");
  });
  addEventListener("popstate", draw);
  if (location.hash) draw();
})();
