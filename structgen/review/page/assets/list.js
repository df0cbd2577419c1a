// The list of records. Only those in sight, and a few around them, have elements.

const ITEM_HEIGHT = 52;
const SPARE_ITEMS = 10;

class RecordList {
  constructor(root, onOpen) {
    this.root = root;
    this.items = [];
    this.current = null;
    root.onclick = ({ target }) => {
      const item = target.closest(".item");
      if (item) onOpen(item.position);
    };
    root.onscroll = () => this.draw();
    new ResizeObserver(() => this.draw()).observe(root);
  }

  show(items) {
    this.items = items;
    this.root.firstElementChild.style.height = `${items.length * ITEM_HEIGHT}px`;
    this.root.scrollTop = 0;
  }

  select(position) {
    this.current = position;
    const top = position * ITEM_HEIGHT;
    const earliest = top + ITEM_HEIGHT - this.root.clientHeight;
    this.root.scrollTop = Math.min(top, Math.max(this.root.scrollTop, earliest));
    this.draw();
  }

  draw() {
    const { scrollTop, clientHeight, firstElementChild: strip } = this.root;
    const hadFocus = strip.contains(document.activeElement);
    const first = Math.max(Math.floor(scrollTop / ITEM_HEIGHT) - SPARE_ITEMS, 0);
    const shown = this.items
      .slice(first, Math.ceil((scrollTop + clientHeight) / ITEM_HEIGHT) + SPARE_ITEMS)
      .map((item, index) => summaryOf(item, first + index));
    reconcile(strip, shown, JSON.stringify, itemElement);
    for (const item of strip.children) {
      const isCurrent = item.position === this.current;
      item.ariaCurrent = isCurrent ? "true" : null;
      item.tabIndex = isCurrent ? 0 : -1;
      if (isCurrent && hadFocus) item.focus({ preventScroll: true });
    }
  }
}

function summaryOf({ record, places, confidence }, position) {
  const values = record.places
    .filter(
      ({ field, value }) =>
        !isContainer(value) && !isEmpty(value) && (!places || field === places[0].field),
    )
    .slice(0, 8)
    .map(({ value }) => shortened(plainText(value), 80));
  const preview = values.length
    ? values
    : [shortened((!record.isSettled && record.error) || "empty", 120)];
  return { position, name: shortened(record.name, 120), tags: tagsOf(record), confidence, preview };
}

function tagsOf(record) {
  const { state, status, sourceState } = record;
  if (state === "held") return [[record.obstacle, "bad"]];
  if (state !== "open") return [[state, record.isIrrelevant ? "" : "good"]];
  const tags =
    status === "ok"
      ? record.doubts.map((doubt) => [doubt, "warn"])
      : [[status, STATUS_TONES[status]]];
  const isWhole = sourceState === "reread" && ![...record.fields.values()].some((it) => it.isLost);
  return sourceState === "same" ? tags : [...tags, [sourceState, isWhole ? "" : "warn"]];
}

function itemElement({ position, name, tags, confidence, preview }) {
  const parts = preview.flatMap((text, index) => [index && " · ", element("bdi", {}, text)]);
  const item = element(
    "button",
    { class: "item" },
    element(
      "span",
      { class: "line" },
      element("bdi", { class: "name" }, name),
      ...tags.map((each) => tag(...each)),
      confidenceBadge(confidence),
    ),
    element("span", { class: "preview" }, ...parts),
  );
  Object.assign(item.style, { top: `${position * ITEM_HEIGHT}px`, height: `${ITEM_HEIGHT}px` });
  return Object.assign(item, { position });
}
