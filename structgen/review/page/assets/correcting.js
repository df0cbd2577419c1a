// What can be done to the active field, and the bar of buttons that offers it.

class Correcting {
  /** `review` gives the open `record`, the `panes`, and `save`. */
  constructor(review) {
    this.review = review;
    this.actions = {
      edit: (row) => row && (() => this.edit(row)),
      "use-selection": (row) => row && this.selectionAction(row),
      "set-null": (row) =>
        row && row.value !== null && allowsNull(row.options) && (() => this.put(row, null)),
      add: (row) => this.addAction(row),
      insert: (row) => this.insertAction(row),
      remove: (row) => row && isRemovable(row) && (() => this.remove(row)),
      restore: (row) => row?.change && row.origin && (() => this.put(row, row.origin.value)),
    };
    for (const name of Object.keys(this.actions)) byId(name).onclick = () => this.run(name);
    byId("use-here").onclick = () => this.run("use-selection");
    byId("edit-json").onclick = () => this.editJson(rowsOf(review.record)[0], "Edit as JSON");

    const { panes } = review;
    const { value } = panes;
    // A click must not clear the selection that it is about to use.
    for (const place of [value.root, byId("inspector"), byId("use-here")]) {
      place.addEventListener("mousedown", (event) => panes.selection() && event.preventDefault());
    }
    // Closing the editor moves the rows, so keep it open until the click has reached its row.
    value.root.addEventListener("mousedown", (event) => {
      if (openEditor() && !event.target.closest(".editor")) event.preventDefault();
    });
    // The first click on a value finds its evidence, and the second edits it.
    value.root.addEventListener("click", (event) => this.onClick(event), { capture: true });
    document.addEventListener("selectionchange", () => this.offerSelection());
    // While the pointer drags, a button that came up under it would swallow the selection.
    const setDragging = (isDragging) => () => {
      this.isDragging = isDragging;
      this.placeOffer();
    };
    for (const { root } of [panes.document, panes.pictures]) {
      root.addEventListener("scroll", () => this.placeOffer());
      root.addEventListener("pointerdown", setDragging(true));
    }
    for (const name of ["pointerup", "pointercancel"]) addEventListener(name, setDragging(false));
  }

  onClick({ target, detail }) {
    const { panes } = this.review;
    const pointer = target.closest(".content")?.parentElement.dataset.pointer;
    if (openEditor() && !target.closest(".editor")) {
      openEditor().blur();
      target.closest(".content")?.focus();
    }
    const isAgain = pointer === panes.active && (detail === 0 || pointer === this.clicked);
    this.clicked = pointer;
    if (isAgain && !panes.selection()) this.run("edit");
  }

  /** Opens the editor, which takes the focus and so receives the key that is being pressed. */
  typeOver(typed) {
    const { panes } = this.review;
    const row = panes.activeRow;
    if (!row || !isEditedInPlace(row)) return this.refuse("Choose a single value to type it.");
    panes.activate(row.pointer, { inDocument: false });
    this.edit(row, typed);
  }

  /** Empties a field. An item, or a key that cannot be null, goes altogether. */
  clear() {
    const row = this.review.panes.activeRow;
    const staysAsNull = !row?.parent || (row.property && allowsNull(row.options));
    this.run(staysAsNull ? "set-null" : "remove");
  }

  refuse(why) {
    byId("refusal").textContent = why;
    byId("refusal").hidden = false;
    this.review.panes.value.activate(this.review.panes.active, { scroll: true });
  }

  action(name) {
    return this.review.rows.length > 0 && this.actions[name](this.review.panes.activeRow);
  }

  run(name) {
    const action = this.action(name);
    if (action) action();
  }

  update() {
    byId("refusal").hidden = true;
    const row = this.review.panes.activeRow;
    for (const name of Object.keys(this.actions)) byId(name).disabled = !this.action(name);
    byId("insert").hidden = byId("insert").disabled;
    byId("add").textContent = this.action("add")?.label ?? "Add item";
    byId("field-name").textContent = row ? row.pointer.slice(1) || "value" : "";
    const about = row
      ? [row.property?.description, expectation(row.options)]
      : ["Choose a field to correct it."];
    byId("field-about").textContent = about.filter(Boolean).join(" · ");
    this.placeOffer();
  }

  offerSelection() {
    byId("use-selection").disabled = !this.action("use-selection");
    this.placeOffer();
  }

  /** The button beside the selection. */
  placeOffer() {
    const [offer, { panes }] = [byId("use-here"), this.review];
    offer.hidden = this.isDragging || !this.action("use-selection");
    if (offer.hidden) return;
    const row = panes.activeRow;
    const name = shortened(row.pointer.slice(1) || "value", 40);
    offer.replaceChildren(listOf(row) ? "Add to " : "Use for ", element("bdi", {}, name));
    const [picked, pane] = panes.selectionRects;
    offer.style.left = `${Math.max(Math.min(picked.left, pane.right - offer.offsetWidth), pane.left)}px`;
    offer.style.top = `${Math.max(Math.min(picked.bottom + 6, pane.bottom - offer.offsetHeight), pane.top)}px`;
  }

  /** Another tab may have changed the record since `row` was drawn. */
  put(row, value, pick) {
    const fresh = rowsOf(this.review.record).find((each) => each.pointer === row.pointer);
    this.review.save(replaced(fresh ?? row, value), pick);
  }

  edit(row, typed) {
    const { panes, record } = this.review;
    if (!isEditedInPlace(row)) {
      const [blank = null] = containerOptions(row.options).map((shape) => emptyContainer(shape));
      const heading = `Edit ${row.pointer.slice(1) || "the value"} as JSON`;
      return this.editJson(row, heading, row.value ?? blank);
    }
    const rowElement = panes.value.elementOf(row.pointer);
    if (rowElement.classList.contains("editing")) return;
    editInPlace(rowElement, row, record.statements, {
      typed,
      onCommit: (value) => record === this.review.record && this.put(row, value),
      onClose: ({ refocus }) => {
        this.review.draw();
        if (!refocus) return;
        panes.activate(panes.active);
        panes.focus();
      },
    });
  }

  editJson(row, heading, value = row.value) {
    const { store, record } = this.review;
    const key = `draft:${record.key}:${row.pointer}`;
    const draft = { read: () => store.read(key), write: (text) => store.write(key, text) };
    askForJson({ heading, value, draft, onValue: (read) => this.put(row, read) });
  }

  selectionAction(row) {
    const { panes, rules, record } = this.review;
    const list = listOf(row);
    const options = list ? rules.optionsAt(list.shape, list.items.length) : row.options;
    const selected = panes.selection();
    if (!selected || !takesScalar(options)) return null;
    return () => {
      const { value, refusal, ...range } = valueSelected(record.statements, options, selected);
      panes.clearSelection();
      if (refusal) return this.refuse(refusal);
      const pick = [pickKey(row.field, value), record.statements.offsets.spanOf(range)];
      this.put(row, list ? [...list.items, value] : value, pick);
      panes.activate(panes.active, { inDocument: false });
      panes.focus();
    };
  }

  /** Adds to the nearest list or map at or above the active field. */
  addAction(active) {
    for (let row = active ?? this.review.rows[0]; row; row = row.parent) {
      const labelled = (label, act) => Object.assign(act, { label });
      const list = listOf(row);
      const [object] = row.options.filter((shape) => shape.type === "object");
      if (hasRoom(list)) {
        return labelled("Add item", () => this.addItem(row, list, list.items.length));
      }
      if (row.shape?.entries?.length) return labelled("Add key", () => this.addKey(row));
      if (object && (row.value ?? null) === null) {
        return labelled("Add fields", () => this.put(row, emptyContainer(object)));
      }
    }
  }

  /** Inserts before the item that the active field is, or is in. */
  insertAction(active) {
    for (let row = active; row?.parent; row = row.parent) {
      const [list, index] = [listOf(row.parent), row.path.at(-1)];
      if (hasRoom(list) && index >= list.shape.prefix.length)
        return () => this.addItem(row.parent, list, index);
    }
  }

  addItem(row, { shape, items }, index) {
    this.addChild(row, index, (blank) => items.toSpliced(index, 0, blank), shape);
  }

  addKey(row) {
    const apply = (key) => {
      if (row.value.has(key)) return "This key is there already.";
      if (!this.review.rules.optionsAt(row.shape, key).length)
        return "The schema does not allow this key.";
      byId("text-dialog").close();
      this.addChild(row, key, (blank) => new Map(row.value).set(key, blank), row.shape);
    };
    askForText({ heading: "New key", text: "", rows: 1, apply });
  }

  addChild(row, step, withChild, shape) {
    const { panes, rules } = this.review;
    this.put(row, withChild(blankOf(rules.optionsAt(shape, step))));
    panes.activate(pointerTo(row.pointer, step));
    if (isContainer(panes.activeRow.value)) panes.step(isLeaf(panes.activeRow.value) ? 0 : 1);
    else if (!containerOptions(panes.activeRow.options).length) this.run("edit");
  }

  remove(row) {
    const { panes } = this.review;
    this.put(row, undefined);
    if (!panes.activeRow) panes.activate(row.parent.pointer);
    panes.focus();
  }
}

const takesScalar = (options) =>
  containerOptions(options).length < options.length - allowsNull(options);
const isEditedInPlace = ({ value, options }) =>
  !isContainer(value) && (takesScalar(options) || choicesOf(options) !== null);
const hasRoom = (list) => list && list.items.length < (list.shape.most ?? Infinity);
const isRemovable = (row) => row.parent && !row.isAbsent && !row.property?.required;

/** The list that a row is, or would be if it were not null. */
function listOf({ value, shape, options }) {
  if (Array.isArray(value)) return shape && { shape, items: value };
  const isOnlyList = options.every((each) => each.type === "array" || allowsNull([each]));
  const array = options.find((each) => each.type === "array");
  return (value ?? null) === null && isOnlyList && array ? { shape: array, items: [] } : undefined;
}
