// Searching and sorting the tables of data.

// A shorter table is taken in at a glance.
const SEARCHABLE_ROWS = 6;

// Every word must occur somewhere in the row.
function addSearch(table, tools) {
  const rows = [...table.tBodies[0].rows];
  const texts = rows.map((row) => [...row.cells].map((cell) => cell.textContent).join(" ").toLowerCase());
  const count = append(tools, "span");
  const box = append(tools, "input", { type: "search", placeholder: "Search", ariaLabel: "Search this table" });
  box.addEventListener("input", () => {
    const words = box.value.toLowerCase().split(/\s+/);
    rows.forEach((row, i) => (row.hidden = !words.every((word) => texts[i].includes(word))));
    count.textContent = box.value ? `${rows.filter((row) => !row.hidden).length} of ${rows.length}` : "";
  });
}

function addDetailsSwitch(table, tools) {
  const label = append(tools, "label");
  const box = append(label, "input", { type: "checkbox" });
  label.append(" All columns");
  table.classList.add("brief");
  box.addEventListener("change", () => table.classList.toggle("brief", !box.checked));
}

// Numbers sort by their stored value, largest first; missing values stay last either way.
function addSorting(table) {
  const headings = [...table.tHead.querySelectorAll("th")];
  const collator = new Intl.Collator("en", { numeric: true });
  headings.forEach((heading, column) => {
    const numeric = heading.classList.contains("n");
    const sort = () => {
      const descending = heading.ariaSort ? heading.ariaSort === "ascending" : numeric;
      const entries = [...table.tBodies[0].rows].map((row) => {
        const cell = row.cells[column];
        return { row, missing: cell.classList.contains("null"), key: numeric ? Number(cell.title) : cell.textContent };
      });
      const order = (a, b) => (numeric ? a.key - b.key : collator.compare(a.key, b.key));
      entries.sort((a, b) => a.missing - b.missing || (descending ? order(b, a) : order(a, b)));
      table.tBodies[0].replaceChildren();
      entries.forEach((entry) => table.tBodies[0].append(entry.row));
      headings.forEach((other) => other.removeAttribute("aria-sort"));
      heading.setAttribute("aria-sort", descending ? "descending" : "ascending");
    };
    heading.tabIndex = 0;
    heading.addEventListener("click", sort);
    heading.addEventListener("keydown", (event) => event.key === "Enter" && sort());
  });
}

for (const table of document.querySelectorAll("table.data")) {
  const tools = table.parentElement.previousElementSibling;
  if (table.querySelector("th.more") && table.querySelector("th:not(.more)")) addDetailsSwitch(table, tools);
  if (table.tBodies[0].rows.length >= SEARCHABLE_ROWS) addSearch(table, tools);
  addSorting(table);
}
