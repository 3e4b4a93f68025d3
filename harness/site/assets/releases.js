// What a release may hold and what follows from it: harness/disclosure.
// For a task that has no `release.js`, the page leaves steps 7 to 9 to `harness verify`.

const sum = (numbers) => numbers.reduce((a, b) => a + b, 0);
const band = (count) => Math.ceil(2 * Math.sqrt(count));

/** tasks/_groups.py: small groups are pooled, by their sizes alone. */
function pool(sizes) {
  // UTF-8 sorts by code point, as Python does.
  const order = (name) => String.fromCharCode(...utf8(name));
  const groups = Object.entries(sizes).sort(([a, m], [b, n]) => m - n || (order(a) < order(b) ? -1 : 1));
  const alone = groups.filter(([, size]) => size >= RULES.minGroup);
  const pooled = groups.filter(([, size]) => size < RULES.minGroup);
  const total = () => sum(pooled.map(([, size]) => size));
  if (pooled.length && alone.length && total() < RULES.minGroup) pooled.push(alone.shift());
  let name = "pooled";
  while (name in sizes) name += "*";
  return [...alone, ...(pooled.length > 1 ? [[name, total()]] : pooled)];
}

function groupChains(kinds, sizes, pooled) {
  const groups = pooled ? pool(sizes) : Object.entries(sizes);
  return groups.map(([name, size]) => [kinds.map((kind) => `${kind}/${name}`), size]);
}

/**
 * Each task's `release.js` adds an entry under its name, with:
 * - `chains(sizes, level)`: each chain as [names of counts, size], at a level or at "public";
 * - `means`: each figure that is a mean over groups, as [kind of count, whether it is one minus that mean];
 * - `rankable(names)`: whether a result with these counts can be ranked;
 * - `decisive(names)` and `order(counts)`, if the page is to check tries and comparisons: the counts that runs are
 *   compared on, and the board's sort key, in which lower is better.
 */
const RELEASES = {};

function planOf(task, sizes, level) {
  const chains = RELEASES[task].chains(sizes, level);
  insist(chains.every(([, size]) => size >= 0 && size <= 1e7), "The result’s sizes do not fit its task.");
  const least = level === "public" ? 1 : RULES.minGroup;
  return { chains: chains.filter(([, size]) => size >= least), banded: !["exact", "public"].includes(level) };
}

const deadlineOf = ({ policy }) => policy.deadline_s ?? RULES.defaultDeadline;

/** So many bits tell so many outcomes apart. */
const bitsFor = (outcomes) => (outcomes > 1n ? (outcomes - 1n).toString(2).length : 0);

/** disclosure/moments.py: at how many moments a run can end. */
function momentsOf(deadline) {
  let count = 3; // The first moment, the deadline, and the last moment.
  for (let moment = 2 * RULES.firstMoment; moment < deadline; moment *= 2) count++;
  return count;
}

/** In how many ways a run's timing can turn out. A run with no deadline is not charged for it. */
function endingsOf({ task, policy }, deadline) {
  if (deadline === null) return 1;
  const count = momentsOf(deadline);
  return RULES.tasks[task].judged || policy.model ? (count * (count + 1)) / 2 : count;
}

/** disclosure/if_better.py: what a try costs if it is not better, and otherwise. */
function tryPricesOf(manifest, plan) {
  const endings = endingsOf(manifest, deadlineOf(manifest));
  return { notBetter: bitsFor(BigInt(endings)) + 1, otherwise: bitsOf(plan, endings) + 1 };
}

function bitsOf({ chains, banded }, endings) {
  let outcomes = 1n;
  for (const [names, size] of chains) {
    const values = banded ? band(size) : size + 1;
    outcomes *= names.reduce((ways, _, k) => (ways * BigInt(values + k)) / BigInt(k + 1), 1n);
  }
  // One more, for a void run.
  return bitsFor((outcomes + 1n) * BigInt(endings));
}

/** Everything that a count over `size` fixtures can be released as, in order. */
function* valuesOf(size, banded) {
  for (let low = 0; low <= size; ) {
    const high = banded ? Math.min(size, Math.floor(band(low) ** 2 / 4)) : low;
    yield { low, high };
    low = high + 1;
  }
}

/** disclosure/rescoring.py: one changed label moves a count by at most one. A count that is new can be anything. */
const reaches = ({ counts, changed }, name, { low, high }) =>
  !counts[name] || (low <= counts[name].high + changed && counts[name].low - changed <= high);

function rescoreBitsOf({ chains, banded }, rescoring) {
  let outcomes = 1n;
  for (const [names, size] of chains) {
    // ways[k]: in how many ways the first k + 1 counts can be nested, with none above the present value.
    const ways = names.map(() => 0n);
    for (const value of valuesOf(size, banded)) {
      names.forEach((name, k) => (ways[k] += reaches(rescoring, name, value) ? (k ? ways[k - 1] : 1n) : 0n));
    }
    outcomes *= ways.at(-1);
  }
  return bitsFor(outcomes);
}

function allows({ chains, banded }, counts) {
  const fits = (count, size) => {
    if (!count || count.of !== size || count.low < 0 || count.low > size) return false;
    if (!banded || !count.low) return count.low === count.high;
    const number = band(count.low);
    return count.low === Math.floor((number - 1) ** 2 / 4) + 1 && count.high === Math.min(size, Math.floor(number ** 2 / 4));
  };
  const nested = (names, size) => names.every((name, at) => fits(counts[name], size) && (!at || counts[names[at - 1]].low <= counts[name].low));
  return Object.keys(counts).length === sum(chains.map(([names]) => names.length)) && chains.every((chain) => nested(...chain));
}

/** stats/means.py: the lower limit of a mean of proportions, each given as [count, of]. */
function meanLower(groups) {
  const margins = groups.map(([k, n]) => {
    const normal = groups.length > 1 ? 1.959964 * Math.sqrt((k * (n - k)) / n ** 3) : 0;
    return Math.max(k / n - lowerLimit(k, n, RULES.alpha), normal);
  });
  return Math.max(0, (sum(groups.map(([k, n]) => k / n)) - Math.hypot(...margins)) / groups.length);
}

function figuresOf(task, counts) {
  const limits = (group) => [
    meanLower(group.map(({ low, of }) => [low, of])),
    1 - meanLower(group.map(({ high, of }) => [of - high, of])),
  ];
  const figures = new Map(Object.entries(counts).map(([name, count]) => [name, limits([count])]));
  for (const [name, [kind, complement]] of Object.entries(RELEASES[task].means)) {
    const group = Object.keys(counts).filter((each) => each.startsWith(`${kind}/`)).map((each) => counts[each]);
    if (!group.length) continue;
    const [low, high] = limits(group);
    figures.set(name, complement ? [1 - high, 1 - low] : [low, high]);
  }
  return figures;
}

/** trust/fate.py: gates apply to the standard bands, so a finer level can't get a result past one. */
const standardBands = (counts) =>
  Object.fromEntries(Object.entries(counts).map(([name, { low, of }]) => [name, { of, high: Math.min(of, Math.floor(band(low) ** 2 / 4)) }]));

/** The gates that these counts miss. */
const missedGates = (counts, gates) => Object.keys(gates).filter((name) => counts[name]?.high > gates[name] * counts[name]?.of);

function followsFromCounts(result, gates) {
  const figures = figuresOf(result.task, result.counts);
  // The stated figure is rounded to six places, and its last may round the other way on another machine.
  const near = (stated, exact) => Math.abs(stated - Number(exact.toFixed(6))) < 1.5e-6;
  const same = ([name, [low, high]]) => near(result.figures[name]?.low, low) && near(result.figures[name]?.high, high);
  insist(Object.keys(result.figures).length === figures.size && [...figures].every(same), "The percentages do not follow from the counts.");
  const ungraded = Number(result.score?.ungraded);
  const ranked = RELEASES[result.task].rankable(Object.keys(result.counts)) && !missedGates(result.counts, gates).length && !ungraded;
  insist(ranked === (result.unranked === null), "The result misstates whether it can be ranked.");
}

/** tasks/_groups.py: the mean of a kind's rates at the bands' high edges, times a number that the sizes alone fix. */
function worstMean(kind, counts) {
  const group = Object.keys(counts).filter((name) => name.startsWith(`${kind}/`)).map((name) => counts[name]);
  const common = group.reduce((product, { of }) => product * BigInt(of), 1n);
  return group.reduce((total, { high, of }) => total + (BigInt(high) * common) / BigInt(of), 0n);
}

/** tasks/comparing.py: what runs are compared on, with the names of the counts behind each measure. */
function measuresOf({ task, sizes }) {
  const measures = new Map();
  for (const name of RELEASES[task].decisive(planOf(task, sizes, "standard").chains.flatMap(([names]) => names))) {
    const measure = name.includes("/") ? "overall" : name;
    measures.set(measure, [...(measures.get(measure) ?? []), name]);
  }
  return measures;
}

function clearlyBetter(manifest, counts, best) {
  const { rankable, order } = RELEASES[manifest.task];
  const [ours, theirs] = [counts, best].map(standardBands).map((bands) => {
    const whole = rankable(Object.keys(bands));
    return [!whole || missedGates(bands, manifest.policy.gates).length > 0, ...(whole ? order(bands) : [])];
  });
  const at = ours.findIndex((value, place) => value !== theirs[place]);
  if (at < 0 || ours[at] > theirs[at]) return false;
  const places = (names, of) => sum(names.map((name) => Math.max(0, band(of[name].low) - 1)));
  const clearlyFewer = (a, b) => (names) => {
    const gain = places(names, b) - places(names, a);
    return gain > 0 && gain ** 2 >= RULES.margin ** 2 * names.length;
  };
  const measures = [...measuresOf(manifest).values()];
  // The first to pass the gates needs no margin.
  return at === 0 || (measures.some(clearlyFewer(counts, best)) && !measures.some(clearlyFewer(best, counts)));
}
