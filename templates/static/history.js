// The commit history. Only the rows near the window exist, so its length costs nothing.
"use strict";

(() => {
  const { data, format } = KT;
  const { branchSelect, el, hashWith, pill, show } = KT.view;
  const ROW_HEIGHT = 56; // as .commit in site.css
  const SPARE_ROWS = 60;
  const list = document.getElementById("commits");
  const search = document.getElementById("search");
  let commits = [];
  let rows = new Map();

  function row(commit, index) {
    const pills = [
      commit.failed > 0 && pill("bad", `${commit.failed} failed`),
      commit.worse > 0 && pill("worse", `▲ ${commit.worse} worse`),
      commit.better > 0 && pill("better", `▼ ${commit.better} better`),
      !commit.results && (commit.unbuilt ? pill("bad", "not built") : el("small", null, "not measured")),
    ];
    const facts = [commit.author, format.day(commit.time)].filter(Boolean).map((fact) => ` · ${fact}`);
    return el("div", { class: commit.results ? "commit" : "commit unmeasured", role: "listitem", style: `top:${index * ROW_HEIGHT}px` },
      el("a", { href: commit.page }, commit.subject || commit.short, commit.tags.flatMap((tag) => [" ", pill("", tag)])),
      el("small", null, el("span", { class: "hash" }, commit.short), facts),
      el("div", { class: "pills" }, pills));
  }

  // Rows that stay are left in place, so that the keyboard's focus stays too.
  function drawRows() {
    const top = Math.floor(-list.getBoundingClientRect().top / ROW_HEIGHT);
    const first = Math.max(0, top - SPARE_ROWS);
    const end = Math.min(commits.length, top + Math.ceil(innerHeight / ROW_HEIGHT) + SPARE_ROWS);
    for (const [index, element] of rows) {
      if (index < first || index >= end) element.remove();
    }
    const kept = new Map();
    for (let index = end - 1; index >= first; index--) {
      kept.set(index, rows.get(index) ?? list.insertBefore(row(commits[index], index), kept.get(index + 1) ?? null));
    }
    rows = kept;
  }

  const redraw = show(async (choices) => {
    const history = await data.history();
    const line = history.lines.find(({ name }) => name === choices.get("branch")) ?? history.lines[0];
    const all = history.along(line).reverse();
    search.value = choices.get("search") ?? "";
    const words = search.value.toLowerCase().split(/\s+/).filter(Boolean);
    commits = all.filter((commit) => {
      commit.text ??= [commit.id, commit.short, commit.subject, commit.author, ...commit.tags].join(" ").toLowerCase();
      return words.every((word) => commit.text.includes(word));
    });
    const measured = commits.filter(({ results }) => results).length;
    document.getElementById("summary").textContent = line
      ? `${format.counted(commits.length, "commit")} on ${line.name}, ${measured.toLocaleString("en")} measured`
      : "No results yet.";
    document.getElementById("branch").replaceChildren(branchSelect(history, line) || "");
    list.hidden = !commits.length;
    list.style.height = `${commits.length * ROW_HEIGHT}px`;
    list.replaceChildren();
    rows = new Map();
    drawRows();
  });

  search.addEventListener("input", () => {
    // Replaced, not pushed: the back button should not retrace every letter.
    window.history.replaceState(null, "", hashWith({ search: search.value || null }));
    redraw();
  });
  addEventListener("scroll", drawRows, { passive: true });
  addEventListener("resize", drawRows);
})();
