// The timeline: a lane for each thread or stream. A drag zooms in. timeline.c describes the data.

const TIMELINE_TICKS = 6;
const SHORTEST_DRAG_PIXELS = 4;
const NARROWEST_NAMED_SPAN = 0.03;
const TIME_UNIT_SECONDS = 1e-9;

const KIND_COLOURS = new Map([["running", 2], ["kernel", 4], ["spinning", 1], ["queued", 6], ["waiting", 7], ["idle", 7]]);
const OTHER_KIND_COLOURS = [0, 3, 5];

function roundStep(least) {
  const power = 10 ** Math.floor(Math.log10(least));
  return [1, 2, 5, 10].map((factor) => factor * power).find((step) => step >= least);
}

class Timeline {
  constructor(figure) {
    const { lanes, labels, kinds, spans } = JSON.parse(figure.dataset.timeline);
    let others = 0;
    this.colours = kinds.map((kind) => KIND_COLOURS.get(kind) ?? OTHER_KIND_COLOURS[others++ % OTHER_KIND_COLOURS.length]);
    this.spans = spans.map(([lane, label, kind, start, end]) => ({ lane, label: labels[label], kind, start: start * TIME_UNIT_SECONDS, end: end * TIME_UNIT_SECONDS }));
    Object.assign(this, { lanes, kinds, whole: this.spans.reduce((last, span) => Math.max(last, span.end), TIME_UNIT_SECONDS) });
    const tools = append(figure, "div", { className: "tools" });
    append(tools, "p", { textContent: "Drag to zoom in." });
    this.reset = append(tools, "button", { textContent: "Zoom out", onclick: () => this.zoom(0, this.whole) });
    this.addLanes(append(append(figure, "div", { className: "scroll" }), "div", { className: "lanes" }));
    const legend = append(figure, "p", { className: "legend" });
    kinds.forEach((kind, i) => kind && append(legend, "span", { className: `s${this.colours[i]}`, textContent: kind }));
    this.zoom(0, this.whole);
  }

  addLanes(grid) {
    append(grid, "span");
    this.axis = append(grid, "div", { className: "axis" });
    this.tracks = this.lanes.map((name) => {
      append(grid, "span", { textContent: name || "others", title: name });
      return append(grid, "div", { className: "track" });
    });
    this.selection = append(grid, "div", { className: "selection", hidden: true });
    grid.addEventListener("pointerdown", (event) => event.target.closest(".track, .axis") && this.drag(event.clientX));
  }

  drag(startX) {
    const { left, width } = this.axis.getBoundingClientRect();
    const partAt = (x) => Math.min(Math.max((x - left) / width, 0), 1);
    const range = (event) => [partAt(Math.min(startX, event.clientX)), partAt(Math.max(startX, event.clientX))];
    const follow = (event) => {
      const [from, to] = range(event);
      this.selection.hidden = false;
      placeAt(this.selection, from, to - from);
    };
    const finish = (event) => {
      const [from, to] = range(event).map((part) => this.start + part * (this.end - this.start));
      document.removeEventListener("pointermove", follow);
      this.selection.hidden = true;
      if (Math.abs(event.clientX - startX) >= SHORTEST_DRAG_PIXELS && to - from > TIME_UNIT_SECONDS) this.zoom(from, to);
    };
    document.addEventListener("pointermove", follow);
    document.addEventListener("pointerup", finish, { once: true });
  }

  drawAxis() {
    const step = roundStep((this.end - this.start) / TIMELINE_TICKS);
    const decimals = Math.max(0, -Math.floor(Math.log10(step)));
    this.axis.replaceChildren();
    for (let i = Math.ceil(this.start / step); i * step < this.end; i++) {
      const tick = append(this.axis, "span", { textContent: `${(i * step).toFixed(decimals)} s` });
      tick.style.left = `${(100 * (i * step - this.start)) / (this.end - this.start)}%`;
    }
  }

  drawSpan({ lane, label, kind, start, end }) {
    const [from, to] = [Math.max(start, this.start), Math.min(end, this.end)].map((time) => (time - this.start) / (this.end - this.start));
    if (to < from) return;
    const box = append(this.tracks[lane], "i", { className: `s${this.colours[kind]}` });
    placeAt(box, from, to - from);
    if (to - from >= NARROWEST_NAMED_SPAN) box.textContent = label;
    setTip(box, label || this.kinds[kind], { lane: this.lanes[lane], state: this.kinds[kind], start: formatSeconds(start), length: formatSeconds(end - start) });
  }

  zoom(start, end) {
    Object.assign(this, { start, end });
    this.reset.hidden = start === 0 && end === this.whole;
    this.tracks.forEach((track) => track.replaceChildren());
    this.spans.forEach((span) => this.drawSpan(span));
    this.drawAxis();
  }
}

document.querySelectorAll("[data-timeline]").forEach((figure) => new Timeline(figure));
