// What the compare page's address means: each side's commit, machine and backend. Names work as
// in kerneltrend/commands/compare/sides.py. Whatever is chosen for the reader is said in a note.
"use strict";

KT.sides = (() => {
  const { leadingTo, mergeBase, resolve } = KT.revisions;
  const { commitLink, choiceLink, el } = KT.view;

  const placesOf = (places, { machine, backend }) => places.filter((place) => (!machine || place.machine === machine) && (!backend || place.backend === backend));
  const machinesOf = (places, side) => [...new Set(placesOf(places, side).map(({ machine }) => machine))];
  const described = ({ machine, backend }) => `${backend ? ` with ${backend}` : ""}${machine ? ` on ${machine}` : ""}`;

  // Machines and backends. One that only one side names holds for both.
  function narrowings(places, choices, notes, problems) {
    const [base, head] = [{ key: "base" }, { key: "head" }];
    for (const key of ["machine", "backend"]) {
      const [one, other] = ["base", "head"].map((side) => choices.get(`${side}.${key}`) ?? "");
      [base[key], head[key]] = [one || other, other || one];
      const unknown = [...new Set([one, other])].filter((name) => name && !places.some((place) => place[key] === name));
      problems.push(...unknown.map((name) => [`No ${key} is called “${name}”.`]));
      if (!one !== !other && !unknown.length) notes.push([`Both sides are of ${one || other}, until you choose a ${key} for the other.`]);
    }
    if (problems.length) return [base, head];
    const [ones, others] = [base, head].map((side) => machinesOf(places, side));
    if (!ones.length || !others.length) problems.push([`Nothing was ever measured${described(ones.length ? head : base)}.`]);
    else if (base.backend !== head.backend && !base.machine && !ones.some((name) => others.includes(name))) {
      const none = `No machine has measured both ${base.backend} and ${head.backend}`;
      if (ones.length + others.length > 2) problems.push([`${none}. Choose a machine for each side.`]);
      else {
        [base.machine, head.machine] = [ones[0], others[0]];
        notes.push([`${none}, so this is ${head.machine} against ${base.machine}.`]);
      }
    }
    return [base, head];
  }

  function choose(history, places, choices) {
    const [notes, problems] = [[], []];
    const [base, head] = narrowings(places, choices, notes, problems);
    const isAcross = base.machine !== head.machine || base.backend !== head.backend;
    const outcome = { base, head, isAcross, notes, problems };
    for (const side of [base, head]) {
      side.name = choices.get(side.key) || undefined;
      if (side.name) Object.assign(side, resolve(history, side.name));
      if (side.problem) problems.push([side.problem]);
      side.places = placesOf(places, side);
    }
    if (problems.length) return outcome;

    const at = (side, commit) => side.places.filter(({ positions }) => positions.has(commit.position));
    const has = (side, commit) => at(side, commit).length > 0 || commit.unbuilt.some(({ machine }) => !side.machine || machine === side.machine);
    const share = (older, newer) => at(base, older).some((one) => [...at(head, newer), ...(isAcross ? [] : newer.unbuilt)].some(
      (other) => one.suite === other.suite && (base.machine !== head.machine || one.machine === other.machine)));
    const newest = (tip, isWanted) => leadingTo(history, tip).findLast(isWanted);
    const trunk = history.lines[0];
    const trunkTip = history.commits[trunk.tip];
    const anywhere = (isWanted) => newest(trunkTip, isWanted) ?? history.commits.findLast(isWanted);

    // A branch stands for its newest result.
    function settle(side) {
      const measured = side.line && newest(side.commit, (commit) => has(side, commit) && commit.onTrunk === side.commit.onTrunk);
      if (measured && measured !== side.commit) notes.push([`The tip of ${side.line.name} is not measured${described(side)}, so the ${side.key} is `, commitLink(measured), ", its newest commit that is."]);
      else if (measured && !measured.onTrunk) notes.push([`${side.line.name} stands for `, commitLink(measured), ", its newest measured commit."]);
      side.commit = measured ?? side.commit;
    }

    // Against the trunk, a branch is judged from where it forked.
    function fromFork() {
      const { fork, certain } = mergeBase(history, head.commit);
      if (!fork) notes.push([`The stored history does not tell where the head left ${trunk.name}, so the base is its tip.`]);
      if (!certain) notes.push(["The branch merged commits that the stored history lacks, so git may know a later merge base."]);
      if (!fork || fork === trunkTip || fork === head.commit) return false;
      Object.assign(base, { commit: fork, line: undefined });
      notes.push(["The base is ", commitLink(fork), `, where the branch left ${trunk.name}; `, choiceLink({ base: `${trunk.name}^0` }, `${trunk.name}^0`), " names its tip."]);
      return true;
    }

    const common = isAcross ? anywhere((commit) => share(commit, commit)) : undefined;
    if (head.name) settle(head);
    else {
      const own = anywhere((commit) => has(head, commit));
      head.commit = (base.name ? undefined : common) ?? own ?? trunkTip;
      const latest = anywhere(({ results }) => results);
      if (head.commit.position < latest?.position) {
        notes.push([commitLink(head.commit), ` is the newest commit that ${head.commit === common ? "both sides have measured" : `was measured${described(head)}`}.`]);
      }
    }
    if (!base.name && !isAcross && !head.commit.onTrunk) Object.assign(base, { name: trunk.name }, resolve(history, trunk.name));
    if (base.name) {
      if (!(base.isTrunk && fromFork())) settle(base);
    } else if (isAcross) {
      base.commit = head.name || common ? head.commit : anywhere((commit) => has(base, commit)) ?? head.commit;
      if (base.commit !== head.commit) notes.push(["The sides share no measured commit, so the code differs too."]);
    } else {
      const earlier = leadingTo(history, head.commit).slice(0, -1);
      base.commit = earlier.findLast((commit) => share(commit, head.commit)) ?? earlier.findLast((commit) => has(base, commit));
      if (!base.commit && has(head, head.commit)) problems.push(["No earlier commit was measured, so there is nothing to compare with."]);
    }

    if (base.commit?.onTrunk && head.commit.onTrunk && base.commit.position > head.commit.position && !isAcross) {
      notes.push(["The base is newer than the head, so a loss reads as faster. ", choiceLink({ base: head.commit.short, head: base.commit.short }, "Swap them"), "."]);
    }
    for (const side of [base, head].filter((each) => each.commit && !has(each, each.commit))) {
      const nearest = newest(side.commit, (commit) => has(side, commit));
      const offer = isAcross
        ? common && choiceLink({ base: null, head: null }, `Compare at ${common.short}, the newest commit that both have`)
        : nearest && choiceLink({ [side.key]: nearest.short }, `Take ${nearest.short}, the nearest before it that is`);
      const command = side.commit.inGit && [" To measure it: ", el("code", null, `kerneltrend run --commits ${side.commit.id.slice(0, 12)}^!`)];
      problems.push([`The ${side.key}, `, commitLink(side.commit), `, is not measured${described(side)}. `, offer, offer && ".", ...(command || [])]);
    }
    return outcome;
  }

  return { choose };
})();
