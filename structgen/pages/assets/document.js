// A document with its evidence highlighted.

// A long text is cut into blocks, and the browser lays out only those that are in sight.
const BLOCK_UNITS = 8000;

class DocumentView {
  constructor(root) {
    this.root = root;
    this.text = null;
  }

  /** `spans` is a list of `{pointer, span, hue}`. They may overlap. */
  show(text, spans) {
    if (text !== this.text) {
      this.text = text;
      this.offsets = new Offsets(text);
      this.root.replaceChildren();
      this.root.scrollTop = 0;
    }
    const blocks = blocksOf(text, this.highlights(spans));
    this.root.classList.toggle("long", blocks.length > 1);
    reconcile(this.root, blocks, JSON.stringify, (block) => blockElement(text, block));
  }

  showInstead(message) {
    this.text = null;
    this.root.replaceChildren(element("p", { class: "placeholder" }, message));
  }

  /** One for each distinct span, outer ones first. */
  highlights(spans) {
    const found = new Map();
    for (const { pointer, span, hue } of spans) {
      const [start, end] = span.map((point) => this.offsets.toUnits(point));
      if (!(start >= 0 && start < end && end <= this.text.length)) continue;
      if (!found.has(`${span}`)) found.set(`${span}`, { start, end, hue, pointers: [] });
      found.get(`${span}`).pointers.push(pointer);
    }
    return [...found.values()].sort((a, b) => a.start - b.start || b.end - a.end);
  }

  /** The fields whose evidence holds `node`, innermost first. */
  pointersAt(node) {
    const mark = node.closest("mark");
    return mark ? [...mark.pointers, ...this.pointersAt(mark.parentElement)] : [];
  }

  activate(pointer, { scroll }) {
    const marks = [...this.root.querySelectorAll("mark")];
    const [first] = marks.filter((mark) =>
      mark.classList.toggle("active", mark.pointers.includes(pointer)),
    );
    // The block must be laid out before the mark's place can be known.
    for (const block of this.root.children)
      block.classList.toggle("wanted", block.contains(first ?? null));
    if (first && scroll) reveal(this.root, first, { centred: true });
  }

  /** The selected part of the text, in UTF-16 units and without space around it, or null. */
  selection() {
    const selection = getSelection();
    if (this.text === null || selection.isCollapsed) return null;
    const range = selection.getRangeAt(0);
    if (!this.root.contains(selection.anchorNode)) return null;
    const offset = (node, within) => {
      const block = (node instanceof Element ? node : node.parentElement).closest(".block");
      const before = new Range();
      before.setStart(block ?? this.root, 0);
      before.setEnd(node, within);
      return Math.min((block?.start ?? 0) + before.toString().length, this.text.length);
    };
    const start = offset(range.startContainer, range.startOffset);
    const picked = this.text.slice(start, offset(range.endContainer, range.endOffset));
    const end = start + picked.trimEnd().length;
    return picked.trim() ? { start: end - picked.trim().length, end } : null;
  }
}

function blocksOf(text, highlights) {
  const blocks = [];
  for (let start = 0, end; start < text.length; start = end) {
    end = blockEnd(text, start);
    for (const each of highlights) {
      if (each.start < end && end < each.end && each.end - start < 2 * BLOCK_UNITS) end = each.end;
    }
    blocks.push({ start, end, inside: highlights.filter((h) => h.start < end && h.end > start) });
  }
  return blocks;
}

/** Where a block ends: after a line if possible, else after a word, else after a character. */
function blockEnd(text, start) {
  if (text.length - start <= 2 * BLOCK_UNITS) return text.length;
  const piece = text.slice(start, start + BLOCK_UNITS);
  const gap = ["\n", " "].map((gap) => piece.lastIndexOf(gap)).find((at) => at > BLOCK_UNITS / 4);
  return start + (gap ? gap + 1 : piece.replace(/\p{Cs}$/u, "").length);
}

/** Marks nest as their spans do. Where two cross, the later one is in two parts. */
function blockElement(text, { start, end, inside }) {
  const block = Object.assign(element("div", { class: "block", dir: "auto" }), { start });
  const edges = new Set([start, end, ...inside.flatMap((each) => [each.start, each.end])]);
  const stops = [...edges].filter((at) => start <= at && at <= end).sort((a, b) => a - b);
  const open = [];
  const innermost = () => open.at(-1)?.mark ?? block;
  for (const [index, at] of stops.slice(0, -1).entries()) {
    const covering = inside.filter((each) => each.start <= at && at < each.end);
    const ended = open.findIndex(({ highlight }, depth) => highlight !== covering[depth]);
    if (ended >= 0) open.length = ended;
    for (const highlight of covering.slice(open.length)) {
      const { pointers, hue } = highlight;
      const mark = Object.assign(element("mark", { title: pointers.join("\n") }), { pointers });
      innermost().append(tinted(mark, hue));
      open.push({ highlight, mark });
    }
    innermost().append(text.slice(at, stops[index + 1]));
  }
  return block;
}
