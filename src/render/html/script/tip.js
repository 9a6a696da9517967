// The details that follow the pointer.

// data-tip holds a title, and then a line of heading, tab and value for each cell.
function showTip(tip, event) {
  const target = event.target.closest?.("[data-tip]");
  tip.hidden = !target;
  if (!target) return;
  const [title, ...lines] = target.dataset.tip.split("\n");
  tip.replaceChildren();
  append(tip, "b", { textContent: title });
  const list = append(tip, "dl");
  for (const [heading, value] of lines.map((line) => line.split("\t"))) {
    append(list, "dt", { textContent: heading });
    append(list, "dd", { textContent: value });
  }
  const box = target.getBoundingClientRect();
  const x = event.clientX ?? box.right;
  const y = event.clientY ?? box.bottom;
  tip.style.left = "0";
  const left = x + 14 + tip.offsetWidth < innerWidth ? x + 14 : x - 14 - tip.offsetWidth;
  tip.style.left = `${Math.max(8, left)}px`;
  tip.style.top = `${Math.max(8, Math.min(y + 14, innerHeight - tip.offsetHeight - 8))}px`;
}

const tip = append(document.body, "div", { id: "tip", hidden: true });
for (const type of ["pointerover", "focusin"]) document.addEventListener(type, (event) => showTip(tip, event));
document.addEventListener("scroll", () => (tip.hidden = true));
