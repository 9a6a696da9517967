// The flame graph: callers above, each frame as wide as its time. flame.c describes the data.

const FLAME_ROW_PIXELS = 20;
const NARROWEST_FRAME = 0.001;
const NARROWEST_NAMED_FRAME = 0.015;

// The others are for the kernel, for frames with no object, as Python's, and for remarks.
const FLAME_GROUP_COLOURS = [1, 0, 2, 5, 6];

function readFlameTree({ texts, nodes }) {
  const root = { name: "all", fullName: "all", own: 0, total: 0, depth: 0, children: [] };
  const frames = [];
  for (const [above, name, fullName, group, place, own, code] of nodes) {
    const parent = frames[above] ?? root;
    const frame = { parent, own, total: own, depth: parent.depth + 1, children: [], code };
    Object.assign(frame, { name: texts[name], fullName: texts[fullName], group: texts[group], place: texts[place] });
    parent.children.push(frame);
    frames.push(frame);
  }
  for (const frame of [...frames].reverse()) frame.parent.total += frame.total;
  for (const frame of [root, ...frames]) frame.children.sort((a, b) => b.total - a.total);
  return { root, frames };
}

// The groups with most time get colours, and the rest are grey.
function flameColours(frames) {
  const times = new Map();
  for (const { group, own } of frames) if (group) times.set(group, (times.get(group) ?? 0) + own);
  const groups = [...times.keys()].sort((a, b) => times.get(b) - times.get(a));
  return new Map(groups.map((group, i) => [group, FLAME_GROUP_COLOURS[i] ?? 7]));
}

class Flame {
  constructor(figure) {
    Object.assign(this, readFlameTree(JSON.parse(figure.dataset.flame)));
    this.colours = flameColours(this.frames);
    const tools = append(figure, "div", { className: "tools" });
    this.status = append(tools, "p");
    this.codeLink = append(tools, "a", { textContent: "Show its code" });
    this.reset = append(tools, "button", { textContent: "Zoom out", onclick: () => this.zoom(this.root) });
    this.found = append(tools, "span", { className: "found" });
    this.search = append(tools, "input", { type: "search", placeholder: "Search", ariaLabel: "Search the call paths" });
    this.search.addEventListener("input", () => this.find());
    this.canvas = append(append(figure, "div", { className: "scroll" }), "div", { className: "frames" });
    const legend = append(figure, "p", { className: "legend" });
    for (const [group, colour] of [...this.colours].slice(0, FLAME_GROUP_COLOURS.length)) append(legend, "span", { className: `s${colour}`, textContent: group });
    figure.addEventListener("keydown", (event) => event.key === "Escape" && this.zoom(this.root));
    this.zoom(this.root);
  }

  colourOf({ name, group }) {
    if (name.startsWith("[kernel") || name === "[page faults]") return 4;
    return this.colours.get(group) ?? (group === "" && !name.startsWith("[") ? 3 : 7);
  }

  // Time below a match is counted once, however many more matches it lies under.
  find() {
    const text = this.search.value.trim().toLowerCase();
    let matched = 0;
    for (const frame of this.frames) {
      frame.matches = text !== "" && [frame.fullName, frame.group, frame.place].some((words) => words.toLowerCase().includes(text));
      frame.isUnderMatch = frame.parent.matches || frame.parent.isUnderMatch;
      if (frame.matches && !frame.isUnderMatch) matched += frame.total;
    }
    this.found.textContent = text && `${formatShare(matched / this.root.total)} matches`;
    this.canvas.classList.toggle("searching", text !== "");
    this.draw();
  }

  zoom(focus) {
    this.focus = focus;
    this.reset.hidden = focus === this.root;
    this.codeLink.hidden = !(focus.code >= 0);
    this.codeLink.href = `#code-${focus.code}`;
    this.status.textContent = focus === this.root ? "Click a frame to zoom in." : `${focus.name}: ${this.describe(focus.total)}`;
    this.draw();
  }

  describe(seconds) {
    return `${formatSeconds(seconds)}, ${formatShare(seconds / this.root.total)}`;
  }

  addFrame(frame, left, width) {
    const box = append(this.canvas, "button", { className: `frame s${this.colourOf(frame)}`, onclick: () => this.zoom(frame) });
    box.classList.toggle("match", Boolean(frame.matches));
    box.classList.toggle("above", frame.depth < this.focus.depth);
    box.style.top = `${frame.depth * FLAME_ROW_PIXELS}px`;
    placeAt(box, left, width);
    if (width >= NARROWEST_NAMED_FRAME) box.textContent = frame.name;
    else box.tabIndex = -1;
    setTip(box, frame.fullName, { total: this.describe(frame.total), own: this.describe(frame.own), object: frame.group, source: frame.place });
  }

  draw() {
    const pending = [[this.focus, 0]];
    let deepest = 0;
    this.canvas.replaceChildren();
    for (let caller = this.focus.parent; caller; caller = caller.parent) this.addFrame(caller, 0, 1);
    for (let [frame, left] of pending) {
      this.addFrame(frame, left, frame.total / this.focus.total);
      deepest = Math.max(deepest, frame.depth);
      for (const child of frame.children) {
        const width = child.total / this.focus.total;
        if (width >= NARROWEST_FRAME) pending.push([child, left]);
        left += width;
      }
    }
    this.canvas.style.height = `${(deepest + 1) * FLAME_ROW_PIXELS}px`;
  }
}

document.querySelectorAll("[data-flame]").forEach((figure) => new Flame(figure));
