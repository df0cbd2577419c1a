// The pictures of a document's pages, with its evidence marked. Offsets count code points.

const GRID = 10_000; // the edges of a box are in such parts of the upright page
const ZOOMS = [0.5, 0.75, 1, 1.5, 2, 3, 4]; // at 1, a page is as wide as the pane

class PictureView {
  /** `pictures` are those of all records. `onSelect` is called when the selected words change. */
  constructor(root, pictures, onSelect) {
    Object.assign(this, { root, pictures, onSelect, zoom: 1, sheets: null, pages: [] });
    // A decoded page takes megabytes, so only those in or near sight have a source.
    this.inSight = new IntersectionObserver(
      (changes) => {
        for (const { target, isIntersecting } of changes) {
          const image = target.firstElementChild;
          if (isIntersecting) image.src = `data:image/jpeg;base64,${target.picture.jpeg}`;
          else image.removeAttribute("src");
        }
      },
      { root, rootMargin: "50%" },
    );
    root.addEventListener("pointerdown", (event) => {
      if (event.button || !event.target.closest(".paper")) return;
      this.anchor = this.wordAt(event);
      this.pressed = event;
      this.select(null);
    });
    root.addEventListener("pointermove", (event) => {
      if (!this.anchor || event.buttons !== 1) return;
      const moved = Math.hypot(event.x - this.pressed.x, event.y - this.pressed.y);
      const word = moved > 4 && this.wordAt(event);
      if (word) this.select(this.anchor, word);
    });
    root.addEventListener("dblclick", () => this.select(this.anchor));
  }

  /** `spans` is a list of `{pointer, span, hue}`. */
  show(sheets, spans) {
    if (sheets !== this.sheets) this.lay(sheets);
    for (const page of this.pages) {
      const marks = page.marksOf(spans);
      reconcile(page.marks, marks, JSON.stringify, pictureMark);
      const names = [...new Set(marks.map(({ pointer }) => pointer.slice(1) || "value"))];
      const marked = names.length ? `Marked: ${shortened(names.join(", "), 200)}` : "No marks";
      page.image.alt = `${page.name}. ${marked}. Its words are under Text.`;
    }
  }

  lay(sheets) {
    this.sheets = sheets;
    this.selected = this.anchor = null;
    this.inSight.disconnect();
    this.pages = [];
    const parts = runsOf(sheets).map((run) => {
      if (run[0].picture === null) return gapElement(run);
      const page = new PicturedPage(run[0], this.pictures[run[0].picture]);
      this.pages.push(page);
      this.inSight.observe(page.paper);
      return page.figure;
    });
    this.root.replaceChildren(...parts);
    this.root.scrollTo(0, 0);
  }

  /** Returns whether the field has a mark. */
  activate(pointer) {
    const marks = [...this.root.querySelectorAll(".spot")];
    [this.activeMark] = marks.filter((mark) =>
      mark.classList.toggle("active", mark.pointer === pointer),
    );
    return Boolean(this.activeMark);
  }

  revealActive() {
    if (!this.activeMark) return;
    reveal(this.root, this.activeMark, { centred: true });
    const { left, width } = this.activeMark.getBoundingClientRect();
    const [before, room] = [left - this.root.getBoundingClientRect().left, this.root.clientWidth];
    if (before < 0 || before + width > room)
      this.root.scrollLeft += before - Math.max((room - width) / 2, 0);
  }

  /** The fields whose marks are under the pointer, the topmost first. */
  pointersAt({ x, y }) {
    const marks = document.elementsFromPoint(x, y).filter((each) => each.matches(".spot"));
    return [...new Set(marks.map((mark) => mark.pointer))];
  }

  zoomAfter(steps) {
    return ZOOMS[ZOOMS.indexOf(this.zoom) + steps];
  }

  /** What is in the middle of the pane stays there, unless the active mark was in sight. */
  zoomTo(zoom) {
    const { root } = this;
    const [pane, mark] = [root, this.activeMark].map((each) => each?.getBoundingClientRect());
    const across = (root.scrollLeft + root.clientWidth / 2) / root.scrollWidth;
    const down = (root.scrollTop + root.clientHeight / 2) / root.scrollHeight;
    root.style.setProperty("--zoom", (this.zoom = zoom));
    root.scrollTo(
      across * root.scrollWidth - root.clientWidth / 2,
      down * root.scrollHeight - root.clientHeight / 2,
    );
    if (mark && mark.bottom > pane.top && mark.top < pane.bottom) this.revealActive();
  }

  wordAt(event) {
    return this.pages.find((page) => page.paper.contains(event.target))?.wordAt(event);
  }

  /** From one word to another, in the order of the text. */
  select(one, other = one) {
    this.selected = one ? [Math.min(one.start, other.start), Math.max(one.end, other.end)] : null;
    for (const page of this.pages) {
      const boxes = this.selected ? page.boxesOf(this.selected) : [];
      page.selection.replaceChildren(...boxes.map((box) => boxElement("picked", box)));
    }
    this.onSelect();
  }

  get selectionRect() {
    return [...this.root.querySelectorAll(".picked")].at(-1).getBoundingClientRect();
  }
}

class PicturedPage {
  constructor(sheet, picture) {
    const { width, height, turn, words } = picture;
    this.name = pagesName([sheet]);
    this.words = Array.from({ length: words.length / 6 }, (_, index) => {
      const [start, end, ...box] = words.slice(6 * index, 6 * index + 6);
      return { start: sheet.start + start, end: sheet.start + end, box };
    });
    this.image = element("img", { draggable: "false" });
    [this.marks, this.selection] = [element("div"), element("div")];
    this.paper = element("div", { class: "paper" }, this.image, this.marks, this.selection);
    this.paper.picture = picture;
    this.aspect = turn % 2 ? height / width : width / height;
    this.paper.style.aspectRatio = this.aspect;
    this.image.style.width = `${turn % 2 ? 100 / this.aspect : 100}%`;
    this.image.style.rotate = `${90 * turn}deg`;
    const caption = element("figcaption", {}, element("bdi", {}, this.name));
    this.figure = element("figure", {}, caption, this.paper);
  }

  /** Shorter spans come last, and so lie on top. */
  marksOf(spans) {
    return spans
      .flatMap(({ pointer, span, hue }) =>
        this.boxesOf(span).map((box) => ({ pointer, hue, box, length: span[1] - span[0] })),
      )
      .sort((a, b) => b.length - a.length);
  }

  /** One box for each run of the span's words that stand side by side. */
  boxesOf([start, end]) {
    const first = countWhile(this.words, (word) => word.end <= start);
    const last = countWhile(this.words, (word) => word.start < end);
    const boxes = [];
    for (const { box } of this.words.slice(first, last)) {
      const run = boxes.at(-1);
      boxes.push(run && this.areNeighbours(run, box) ? boxAround(boxes.pop(), box) : box);
    }
    return boxes;
  }

  areNeighbours([left, top, right, bottom], other) {
    const height = other[3] - other[1];
    const gap = Math.max(other[0] - right, left - other[2]) * this.aspect;
    return Math.min(bottom, other[3]) - Math.max(top, other[1]) > height / 2 && gap < 1.5 * height;
  }

  /** The word under the pointer, or one within half its own height of it. */
  wordAt({ x, y }) {
    const paper = this.paper.getBoundingClientRect();
    const across = (GRID * (x - paper.left)) / paper.width;
    const down = (GRID * (y - paper.top)) / paper.height;
    const distance = ({ box: [left, top, right, bottom] }) =>
      Math.hypot(
        Math.max(left - across, across - right, 0) * this.aspect,
        Math.max(top - down, down - bottom, 0),
      );
    const near = this.words.filter((word) => distance(word) <= (word.box[3] - word.box[1]) / 2);
    return near.length ? least(near, distance) : null;
  }
}

/** Each page with a picture by itself, and together those of one file that lack one alike. */
function runsOf(sheets) {
  const runs = [];
  for (const sheet of sheets) {
    const last = runs.at(-1)?.at(-1);
    const goesOn =
      last?.picture === null &&
      sheet.picture === null &&
      sheet.fault === last.fault &&
      sheet.number === last.number + 1;
    if (goesOn) runs.at(-1).push(sheet);
    else runs.push([sheet]);
  }
  return runs;
}

function pagesName(run) {
  const [{ number, attachment, isScan }] = run;
  const pages = run.length > 1 ? `Pages ${number} to ${run.at(-1).number}` : `Page ${number}`;
  const name = attachment ? `${pages} of ${attachment}` : pages;
  return isScan && run.length === 1 ? `${name}, scanned` : name;
}

function gapElement(run) {
  const why = run[0].fault ? "could not be drawn" : "left out";
  return element("p", { class: "gap" }, element("bdi", {}, pagesName(run)), `: ${why}. See Text.`);
}

/** What to say of the pages that have no picture. */
function pictureNotes(sheets) {
  const lacking = sheets.filter((sheet) => sheet.picture === null);
  const faulty = lacking.filter((sheet) => sheet.fault);
  const share = (count) => `${count.toLocaleString("en")} of ${counted(sheets.length, "page")}`;
  return [
    lacking.length > faulty.length &&
      `No picture for ${share(lacking.length - faulty.length)}, to keep this file small. ` +
        "To see more, run `structgen review` again with a larger --picture-budget.",
    faulty.length && `No picture for ${share(faulty.length)}. ${faulty[0].fault}`,
  ];
}

const boxAround = (one, other) =>
  one.map((edge, side) => (side < 2 ? Math.min : Math.max)(edge, other[side]));

function boxElement(kind, [left, top, right, bottom]) {
  const made = element("span", { class: kind });
  const edges = [top, GRID - right, GRID - bottom, left];
  made.style.inset = edges.map((edge) => `${(100 * edge) / GRID}%`).join(" ");
  return made;
}

function pictureMark({ pointer, hue, box }) {
  return tinted(Object.assign(boxElement("spot", box), { pointer, title: pointer }), hue);
}
