"use strict";
// Fixtures and answers are other people's text: they reach the page through textContent alone.
const byId = (id) => document.getElementById(id);
const STEP = 25;
const rows = JSON.parse(byId("rows").textContent).map(
  ([id, group, outcome, tone, text, context, expected, got, more]) =>
    ({ id, group, outcome, tone, text, context, expected, got, more }),
);
let matches = rows;

// People type Arabic without its vowel marks, and with any form of alif, ya and ta marbuta.
const ALIKE = { "ٱ": "ا", "ى": "ي", "ی": "ي", "ة": "ه", "ک": "ك" };
function fold(text) {
  return text.normalize("NFKD").toLowerCase().replace(/[\p{Mn}\p{Cf}ـۥۦ]/gu, "").replace(/[ٱىیةک]/g, (c) => ALIKE[c]);
}

function searchable(row) {
  return (row.folded ??= fold([row.id, row.group, row.text, row.context, row.expected, row.got, ...row.more.map((pair) => pair[1])].join("\n")));
}

// By most words, not the first letter: an Arabic answer may open with a Latin name, and an English one with a verse.
function direction(line) {
  const words = line.match(/[\p{L}\p{M}]+/gu) ?? [];
  return 2 * words.filter((word) => /\p{Script=Arabic}/u.test(word)).length > words.length ? "rtl" : "ltr";
}

function element(tag, className, ...children) {
  const made = document.createElement(tag);
  if (className) made.className = className;
  for (const child of children) made.append(child);
  return made;
}

function paragraphs(tag, className, text) {
  const block = element(tag, className);
  for (const line of text.split("\n").filter((line) => line.trim())) {
    const paragraph = element("p");
    // A verse's brackets are not mirrored, so in an English line they would face outwards.
    line.split(/(﴿[^﴿﴾]*﴾)/).forEach((part, at) => paragraph.append(at % 2 ? Object.assign(element("bdi", "", part), { dir: "rtl", lang: "ar" }) : part));
    paragraph.dir = direction(line);
    if (paragraph.dir === "rtl") paragraph.lang = "ar";
    block.append(paragraph);
  }
  return block;
}

function facts(pairs) {
  const items = pairs.map(([name, value]) => element("div", "", element("dt", "", name), paragraphs("dd", "", value)));
  return element("dl", "facts", ...items);
}

function card(row) {
  const heading = element(
    "h3", "", element("bdi", "", row.id), element("bdi", "quiet", row.group), element("span", `badge ${row.tone}`, row.outcome),
  );
  const item = element("li", "card", heading, paragraphs("div", "text", row.text));
  if (row.context) item.append(element("div", "text context", element("span", "quiet", byId("list").dataset.context), paragraphs("div", "", row.context)));
  item.append(facts([["expected", row.expected], ["got", row.got], ...row.more].filter((pair) => pair[1])));
  return item;
}

function showMore() {
  const list = byId("list");
  list.append(...matches.slice(list.children.length, list.children.length + STEP).map(card));
  const number = (count) => count.toLocaleString("en");
  byId("count").textContent = matches.length
    ? `${number(matches.length)} of ${number(rows.length)} fixtures, the gravest mistakes first. Showing ${number(list.children.length)}.`
    : "No fixture matches.";
  byId("more").hidden = list.children.length === matches.length;
}

function filter() {
  const words = fold(byId("search").value).split(/\s+/).filter(Boolean);
  const outcome = byId("outcome").value;
  const group = byId("group").value;
  matches = rows.filter(
    (row) => (!outcome || row.outcome === outcome) && (!group || row.group === group)
      && words.every((word) => searchable(row).includes(word)),
  );
  byId("list").replaceChildren();
  showMore();
}

// The index is built a little at a time, so that neither loading nor the first key press waits for all of it.
function index(from) {
  rows.slice(from, from + 200).forEach(searchable);
  if (from + 200 < rows.length) setTimeout(index, 0, from + 200);
}

for (const id of ["search", "outcome", "group"]) byId(id).addEventListener("input", filter);
byId("more").addEventListener("click", showMore);
filter();
setTimeout(index, 0, 0);
