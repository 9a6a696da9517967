"use strict";
// What the other scripts share. Text from the result reaches the page only as textContent.

function append(parent, tag, properties = {}) {
  return parent.appendChild(Object.assign(document.createElement(tag), properties));
}

function formatSeconds(seconds) {
  const units = [[1, "s"], [1e-3, "ms"], [1e-6, "µs"], [1e-9, "ns"]];
  const [scale, unit] = units.find(([least]) => seconds >= least) ?? units[0];
  return `${Number((seconds / scale).toPrecision(3))} ${unit}`;
}

function formatShare(share) {
  return `${(100 * share).toFixed(1)}%`;
}

// As tip.js reads it. A detail with no value is left out.
function setTip(element, title, details) {
  const lines = Object.entries(details).filter(([, value]) => value);
  element.dataset.tip = [title, ...lines.map((line) => line.join("\t"))].join("\n");
}

function placeAt(element, left, width) {
  element.style.left = `${100 * left}%`;
  element.style.width = `${100 * width}%`;
}
