// Pointing at a legend's key fades the other series.

function addHighlight(key) {
  const groups = key.closest("figure").querySelectorAll("g[data-series]");
  const fade = (on) => groups.forEach((g) => g.classList.toggle("faded", on && g.dataset.series !== key.dataset.series));
  key.addEventListener("pointerenter", () => fade(true));
  key.addEventListener("pointerleave", () => fade(false));
}

document.querySelectorAll(".legend [data-series]").forEach(addHighlight);
