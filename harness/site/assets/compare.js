// Two entries side by side. The tests are those of public/significance.py and of `paired` in boards.py.

/** For each decisive count: its name, its p (Holm-adjusted across groups), and which side (0 or 1) has fewer. */
function worstCaseTests(names, a, b) {
  const tests = names.map((name) => {
    const [larger, smaller] = [Math.max(a[name].low, b[name].low), Math.min(a[name].high, b[name].high)];
    return { name, p: larger > smaller ? mcnemar(larger, smaller) : 1, ahead: a[name].high < b[name].low ? 0 : 1 };
  });
  if (!names.every((name) => name.includes("/"))) return tests;
  let floor = 0;
  [...tests].sort((x, y) => x.p - y.p).forEach((test, rank) => {
    test.p = floor = Math.max(floor, Math.min(1, (tests.length - rank) * test.p));
  });
  return tests;
}

/** Which side (0 or 1) is clearly ahead on the figure that ranks go by, if either: `Mistakes.p_fewer` at 5%. */
function aheadInRank(decisive, sides) {
  const names = decisive[0].includes("/") ? decisive : decisive.slice(0, 1);
  if (names.length === 1) {
    const leads = (a, b) => a.high < b.low && Math.min(mcnemar(a.high, b.low), mcnemar(a.of - a.high, b.of - b.low)) < 0.05;
    return [0, 1].find((at) => leads(sides[at][names[0]], sides[1 - at][names[0]]));
  }
  const total = (side, term) => names.reduce((sum, name) => sum + term(side[name]), 0);
  const variance = (differing) => sides.reduce((sum, side) => sum + total(side, (c) => differing(c) / c.of ** 2), 0);
  const deviation = Math.sqrt(Math.min(variance((c) => c.high), variance((c) => c.of - c.low)));
  const step = Math.max(...names.map((name) => 1 / sides[0][name].of));
  const lead = (at) => total(sides[1 - at], (c) => c.low / c.of) - total(sides[at], (c) => c.high / c.of) - step;
  return [0, 1].find((at) => lead(at) > 1.959964 * deviation);
}

function pairedTest(a, b) {
  const wins = [0, 0];
  [...a].forEach((credit, at) => {
    if (credit !== b[at] && credit !== "-" && b[at] !== "-") wins[credit > b[at] ? 0 : 1]++;
  });
  return { wins, p: mcnemar(...wins), ahead: wins[0] > wins[1] ? 0 : 1 };
}

if (byId("compared")) {
  const board = JSON.parse(byId("compared").textContent);
  const pickers = [byId("first"), byId("second")];
  const pText = (p) => (p < 0.001 ? "p < 0.001" : `p = ${p.toFixed(3)}`);
  const heading = (scope, ...children) => Object.assign(element("th", "", ...children), { scope });

  const cell = (entry, name, lead) => {
    if (!entry.figures[name]) return element("td", "quiet", "Not released");
    const details = [entry.counts[name] && bandText(entry.counts[name]), intervalText(entry.figures[name])];
    const made = element("td", "", element("b", "", entry.leads[name]), ...details.filter(Boolean).map((text) => element("span", "quiet", text)));
    if (lead) made.append(element("b", "ahead", `Significantly fewer (${pText(lead.p)})`));
    return made;
  };

  const verdict = (pair, found, paired) => {
    const sides = new Set(found.map((test) => test.ahead));
    const made = element("p", "notice");
    const inRank = paired ? undefined : aheadInRank(board.decisive, pair.map((entry) => entry.counts));
    if (inRank !== undefined) sides.add(inRank);
    if (sides.size === 1) {
      made.append(element("b", "", theirs(pair[[...sides][0]].org), " is significantly ahead"));
      made.append(paired ? "." : found.length ? " on the counts marked below." : " on the first figure below.");
    } else if (sides.size === 2) {
      made.append(element("b", "", "Each is significantly ahead on some count."));
    } else {
      made.append(element("b", "", "No clear difference."), " That does not show that they are equal.");
    }
    if (paired) {
      made.append(` Fixtures on which the first earned more credit: ${paired.wins[0]}. The second: ${paired.wins[1]} (${pText(paired.p)}).`);
    }
    if (pair.some((entry) => !entry.rank)) made.append(" An unranked entry can lead on a count and still be of no use: see its reason above.");
    return made;
  };

  /** A signed comparison of the pair says more than their counts can. */
  const signedVerdict = (pair) => {
    const ids = pair.map((entry) => entry.entry);
    const signed = ids[0] !== ids[1] && board.signed.find(({ a, b }) => ids.includes(a) && ids.includes(b));
    if (!signed) return null;
    const made = element("p", "notice", element("b", "", "A signed comparison tested this pair on their answers."));
    for (const [measure, finding] of Object.entries(signed.findings)) {
      const ahead = pair[ids.indexOf(finding === "better" ? signed.a : signed.b)];
      made.append(` ${board.titles[measure]}: `, ...(finding === "unclear" ? ["no clear difference."] : [theirs(ahead.org), " is clearly better."]));
    }
    return made;
  };

  const show = () => {
    const pair = pickers.map((picker) => board.entries[picker.selectedIndex]);
    const paired = pair[0].credits === null ? null : pairedTest(pair[0].credits, pair[1].credits);
    const tests = paired ? [paired] : worstCaseTests(board.decisive, pair[0].counts, pair[1].counts);
    const found = tests.filter((test) => test.p < board.alpha);
    const heads = pair.map((entry) => heading("col", theirs(entry.org), element("span", "quiet", `${entry.standing}, ${entry.run}`)));
    const rows = board.order
      .filter((name) => pair.some((entry) => entry.figures[name]))
      .map((name) => {
        const lead = (side) => found.find((test) => test.name === name && test.ahead === side);
        return element("tr", "", heading("row", theirs(board.titles[name])), ...pair.map((entry, side) => cell(entry, name, lead(side))));
      });
    const head = element("thead", "", element("tr", "", heading("col", "Figure"), ...heads));
    byId("comparison").replaceChildren(signedVerdict(pair) ?? verdict(pair, found, paired), element("table", "sides", head, element("tbody", "", ...rows)));
  };

  pickers.forEach((picker, side) => {
    for (const entry of board.entries) picker.append(new Option(`${entry.standing}: ${entry.org}`, entry.entry));
    picker.selectedIndex = side;
    picker.addEventListener("change", show);
  });
  byId("compare").hidden = false;
  addEventListener("pageshow", show);
}
