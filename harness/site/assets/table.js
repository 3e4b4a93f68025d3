// Sorting and filtering. Without this script the table stands complete, in order of rank.
{
  const table = byId("entries");
  const headers = [...table.tHead.rows[0].cells];
  const rows = [...table.tBodies[0].rows];
  const collator = new Intl.Collator(undefined, { numeric: true });
  // Vowel marks, hamza seats, tatweel and case vary from typist to typist.
  const folded = (text) => text.normalize("NFKD").replace(/[\p{M}\p{Cf}\u0640]/gu, "").toLowerCase().trim();
  const names = rows.map((row) => [...row.cells[1].children].map((part) => folded(part.textContent)).join("\n"));

  const keyOf = (cell) => {
    const { sort } = cell.dataset;
    return sort === undefined ? cell.firstChild.textContent : sort === "" ? null : Number(sort);
  };

  const sortBy = (header) => {
    const sign = header.getAttribute("aria-sort") === "ascending" ? -1 : 1;
    headers.forEach((other) => other.removeAttribute("aria-sort"));
    header.setAttribute("aria-sort", sign > 0 ? "ascending" : "descending");
    const keyed = rows.map((row) => [keyOf(row.cells[header.cellIndex]), row]);
    keyed.sort(([a], [b]) => {
      // A row with no figure comes last either way.
      if (a === null || b === null) return (a === null) - (b === null);
      return sign * (typeof a === "string" ? collator.compare(a, b) : a - b);
    });
    const body = table.tBodies[0];
    body.replaceChildren();
    for (const [, row] of keyed) body.append(row);
  };

  const filter = () => {
    const [wanted, show] = [folded(byId("find").value), byId("show").value];
    const shown = new Set();
    rows.forEach((row, at) => {
      const standing = row.classList.contains("unranked") ? "unranked" : "ranked";
      if (names[at].includes(wanted) && ["all", standing].includes(show)) shown.add(row.dataset.entry);
    });
    for (const part of document.querySelectorAll("[data-entry]")) {
      part.toggleAttribute("hidden", !shown.has(part.dataset.entry));
    }
    byId("plot")?.classList.toggle("few", shown.size <= 20);
    byId("shown").textContent = `${shown.size} of ${rows.length} shown`;
  };

  for (const button of table.tHead.querySelectorAll("button")) {
    button.disabled = false;
    button.addEventListener("click", () => sortBy(button.parentElement));
  }
  headers[0].setAttribute("aria-sort", "ascending");
  byId("controls").addEventListener("input", filter);
  byId("controls").hidden = false;
  // A browser refills the fields on the way back to a page.
  addEventListener("pageshow", filter);
}
