// The commit history. Only the rows near the window exist, so its length costs nothing.
"use strict";

(() => {
  const { data, format, suspects } = KT;
  const { branchSelect, choose, el, fill, hashWith, part, pill, select, show, statusPill } = KT.view;
  const SPARE_ROWS = 30;
  const list = part("commits");
  let state = { commits: [] };
  let rows = new Map();
  const rowHeight = () => parseFloat(getComputedStyle(list).getPropertyValue("--row"));

  function caseValue({ position }) {
    const { series, statuses } = state;
    const at = series.position.lastIndexOf(position);
    if (at < 0) return el("small", null, "not measured");
    return series.status[at] ? statusPill(statuses[series.status[at]]) : el("b", null, format.value(series.value[at], series.unit));
  }

  const outcome = (commit) => [
    commit.failed > 0 && pill("bad", `${commit.failed} failed`),
    commit.worse > 0 && pill("worse", `▲ ${commit.worse} worse`),
    commit.better > 0 && pill("better", `▼ ${commit.better} better`),
    commit.compared > 0 && el("small", { class: "net", title: "The geometric mean of all cases' steps; up is worse" }, "net ", format.change(Math.exp(commit.net / 1000), 1)),
    !commit.results && (commit.unbuilt ? pill("bad", "not built") : el("small", null, "not measured")),
  ];

  function row(commit, index) {
    const facts = [commit.author, format.day(commit.time)].filter(Boolean).map((fact) => ` · ${fact}`);
    const mark = (end) => el("button", {
      type: "button",
      "data-key": `${end}:${commit.id}`,
      "aria-label": `Mark ${commit.short} ${end}`,
      "aria-pressed": String(state[end] === commit),
      onclick: () => choose({ [end]: state[end] === commit ? null : commit.short }),
    }, end);
    const classes = ["commit", !commit.results && "unmeasured", state.suspects.has(commit) && "suspect"];
    return el("div", { class: classes.filter(Boolean).join(" "), role: "listitem", style: `top:calc(${index} * var(--row))` },
      el("a", { href: commit.page }, commit.subject || commit.short, commit.tags.flatMap((tag) => [" ", pill("", tag)])),
      el("small", null, commit.subject && el("span", { class: "hash" }, commit.short), facts.join("").slice(commit.subject ? 0 : 3)),
      el("div", { class: "pills" }, state.series ? caseValue(commit) : outcome(commit)),
      el("div", { class: "marks" }, mark("good"), mark("bad")));
  }

  // Rows that stay are left in place, so that the keyboard's focus stays too.
  function drawRows() {
    const top = Math.floor(-list.getBoundingClientRect().top / rowHeight());
    const first = Math.max(0, top - SPARE_ROWS);
    const end = Math.min(state.commits.length, top + Math.ceil(innerHeight / rowHeight()) + SPARE_ROWS);
    for (const [index, element] of rows) {
      if (index < first || index >= end) element.remove();
    }
    const kept = new Map();
    for (let index = end - 1; index >= first; index--) {
      kept.set(index, rows.get(index) ?? list.insertBefore(row(state.commits[index], index), kept.get(index + 1) ?? null));
    }
    rows = kept;
  }

  async function chosenCase(choices) {
    const kernels = await data.kernels();
    const kernel = kernels.find(({ id }) => id === choices.get("kernel"));
    const all = kernel ? (await data.kernel(kernel.id)).series : [];
    const name = (each) => [format.pairs(each.params), each.metric, each.machine].filter(Boolean).join(" · ");
    const series = all.find((each) => name(each) === choices.get("case")) ?? all.find(({ metric }) => metric === "time") ?? all[0];
    const options = [["", "All kernels"], ...kernels.map((each) => [each.id, `${each.suite}/${each.name}`])];
    return [series, [
      select("Kernel", options, kernel?.id ?? "", (id) => choose({ kernel: id || null, case: null })),
      series && select("Case", all.map((each) => [name(each), name(each)]), name(series), (text) => choose({ case: text })),
    ]];
  }

  let shownControls;
  const redraw = show(async (choices) => {
    const asked = location.hash;
    const [history, [series, controls]] = await Promise.all([data.history(), chosenCase(choices)]);
    const line = history.line(choices.get("branch")) ?? history.lines[0];
    const all = history.along(line);
    const [good, bad] = ["good", "bad"].map((end) => history.find(choices.get(end)));
    const narrowed = good && bad ? await suspects.explain(history, all, good, bad, series) : undefined;
    if (location.hash !== asked) return;

    part("search").value = choices.get("search") ?? "";
    const words = part("search").value.toLowerCase().split(/\s+/).filter(Boolean);
    const commits = all.filter((commit) => {
      commit.text ??= [commit.id, commit.short, commit.subject, commit.author, ...commit.tags].join(" ").toLowerCase();
      return words.every((word) => commit.text.includes(word));
    }).reverse();
    state = { commits, series, good, bad, statuses: history.statuses, suspects: new Set(narrowed?.commits) };
    const measured = commits.filter(({ results }) => results).length.toLocaleString("en");
    fill("summary", line
      ? `${format.counted(commits.length, "commit")}${all.at(-1).inGit ? ` on ${line.name}` : ""}, ${measured} measured. Mark a good and a bad one to find the culprit.`
      : "No results yet.");
    const wanted = JSON.stringify(["kernel", "case", "branch"].map((key) => choices.get(key)));
    if (wanted !== shownControls) fill("choices", controls, branchSelect(history, line));
    shownControls = wanted;
    part("suspects").hidden = !narrowed;
    fill("suspects", narrowed?.content ?? []);
    list.hidden = !commits.length;
    list.style.height = `calc(${commits.length} * var(--row))`;
    list.replaceChildren();
    rows = new Map();
    drawRows();
  });

  part("search").addEventListener("input", ({ target }) => {
    // Replaced, not pushed: the back button should not retrace every letter.
    window.history.replaceState(null, "", hashWith({ search: target.value || null }));
    redraw();
  });
  addEventListener("scroll", drawRows, { passive: true });
  addEventListener("resize", drawRows);
})();
