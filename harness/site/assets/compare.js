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
  const standing = (entry) => (entry.rank ? `rank ${entry.rank}` : "unranked");
  const heading = (scope, ...children) => Object.assign(element("th", "", ...children), { scope });

  const cell = (entry, name, lead) => {
    if (!entry.figures[name]) return element("td", "quiet", "Not released");
    const [count, value] = [entry.counts[name], entry.values[name]];
    const exact = count ? bandText(count) : value === undefined ? "" : percent(value);
    const made = element("td", "", element("b", "", exact), element("span", "quiet", intervalText(entry.figures[name])));
    if (lead) made.append(element("b", "ahead", `Significantly fewer (${pText(lead.p)})`));
    return made;
  };

  const verdict = (pair, found, paired) => {
    const sides = new Set(found.map((test) => test.ahead));
    const made = element("p", "notice");
    if (sides.size === 1) {
      made.append(element("b", "", theirs(pair[found[0].ahead].org), " is significantly ahead"), paired ? "." : " on the counts marked below.");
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

  const show = () => {
    const pair = pickers.map((picker) => board.entries[picker.selectedIndex]);
    const paired = pair[0].credits === null ? null : pairedTest(pair[0].credits, pair[1].credits);
    const tests = paired ? [paired] : worstCaseTests(board.decisive, pair[0].counts, pair[1].counts);
    const found = tests.filter((test) => test.p < board.alpha);
    const heads = pair.map((entry) => heading("col", theirs(entry.org), element("span", "quiet", `${standing(entry)}, ${entry.run}`)));
    const rows = board.order
      .filter((name) => pair.some((entry) => entry.figures[name]))
      .map((name) => {
        const lead = (side) => found.find((test) => test.name === name && test.ahead === side);
        return element("tr", "", heading("row", theirs(board.titles[name])), ...pair.map((entry, side) => cell(entry, name, lead(side))));
      });
    const head = element("thead", "", element("tr", "", heading("col", "Figure"), ...heads));
    byId("comparison").replaceChildren(verdict(pair, found, paired), element("table", "sides", head, element("tbody", "", ...rows)));
  };

  pickers.forEach((picker, side) => {
    for (const entry of board.entries) picker.append(new Option(`${standing(entry)}: ${entry.org}`, entry.entry));
    picker.selectedIndex = side;
    picker.addEventListener("change", show);
  });
  byId("compare").hidden = false;
  addEventListener("pageshow", show);
}
