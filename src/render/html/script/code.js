// The hot code: one function at a time, with a loop or a source line picked out in both listings.

const codeChart = document.querySelector(".code");

function heatOf(row) {
  return Number(row.style.getPropertyValue("--v"));
}

// Brings the hottest of the rows to the middle of their pane, and leaves the page where it is.
function scrollPaneTo(pane, rows) {
  if (!rows.length) return;
  const hottest = rows.reduce((best, row) => (heatOf(row) > heatOf(best) ? row : best));
  pane.scrollTop = hottest.offsetTop - pane.clientHeight / 2;
}

function markRows(pane, mark, isWanted) {
  const rows = [...pane.querySelectorAll("tbody tr")];
  return rows.filter((row) => row.classList.toggle(mark, isWanted(row)));
}

// With no loop, the whole function.
function showLoop(shown, loop = "") {
  const reasons = [...shown.querySelectorAll(".reasons")];
  const own = reasons.find((list) => list.dataset.about === loop && list.children.length) ?? reasons[0];
  reasons.forEach((list) => (list.hidden = list !== own));
  shown.querySelectorAll(".loops tbody tr").forEach((row) => row.classList.toggle("chosen", row.dataset.loop === loop));
  const places = new Set([...shown.querySelectorAll(".instructions tr")].filter((row) => row.dataset.loop === loop).map((row) => row.dataset.place));
  for (const pane of shown.querySelectorAll(".pane")) {
    const isInLoop = (row) => (pane.matches(".source") ? places.has(row.dataset.place) : row.dataset.loop === loop);
    const rows = markRows(pane, "in-loop", isInLoop);
    markRows(pane, "chosen", () => false);
    scrollPaneTo(pane, rows.length ? rows : [...pane.querySelectorAll("tbody tr")]);
  }
}

function showPlace(clicked) {
  for (const pane of clicked.closest(".panes").children) {
    const rows = markRows(pane, "chosen", (row) => row.dataset.place === clicked.dataset.place);
    if (!pane.contains(clicked)) scrollPaneTo(pane, rows);
  }
}

function showFunction(id, loop) {
  const shown = document.getElementById(id);
  if (!shown?.matches(".function")) return false;
  codeChart.querySelectorAll(".function").forEach((other) => other.classList.toggle("shown", other === shown));
  codeChart.querySelectorAll(".functions a").forEach((link) => link.classList.toggle("chosen", link.hash === `#${id}`));
  showLoop(shown, loop);
  return true;
}

function goToCode(id, loop) {
  codeChart.closest("details").open = true;
  if (showFunction(id, loop)) codeChart.closest("section").scrollIntoView();
}

function onCodeClick(event) {
  const link = event.target.closest("a[href^='#code-']");
  const row = event.target.closest(".code tbody tr");
  if (link) {
    event.preventDefault();
    const show = link.closest(".functions") ? showFunction : goToCode;
    show(link.getAttribute("href").slice(1), link.dataset.loop);
  } else if (row?.closest(".loops")) {
    showLoop(row.closest(".function"), row.matches(".chosen") ? "" : row.dataset.loop);
  } else if (row?.dataset.place) {
    showPlace(row);
  }
}

if (codeChart) {
  codeChart.classList.add("scripted");
  document.addEventListener("click", onCodeClick);
  codeChart.addEventListener("keydown", (event) => event.key === "Enter" && event.target.matches("tr") && onCodeClick(event));
  showFunction(location.hash.slice(1)) || showFunction("code-0");
}
