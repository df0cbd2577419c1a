// The review page: one open record out of a filtered list.

const QUESTIONS = {
  failed:
    "This record failed, and nothing in it has been corrected. Is its value right as it stands?",
  truncated:
    "This value was cut short, and nothing in it has been corrected. Is it whole and right?",
};

class Review {
  constructor({ title, schema, table, records, pictures }) {
    this.title = title;
    this.rules = new Rules(schema.rules);
    this.table = new Table(table, this.rules);
    this.store = new Store(() => {
      findCorrections(this.records, this.store);
      this.recount(this.records);
      // Redrawing could remove an open editor, which redraws by itself when it closes.
      if (!openEditor()) this.draw();
    });
    const shared = { rules: this.rules, store: this.store, outline: schema.outline };
    this.records = records.map((data) => new ReviewRecord(data, shared));
    findCorrections(this.records, this.store);
    this.record = null;
    this.rows = [];
    this.steps = new Steps(this.records);
    this.reviewed = new Set();
    this.list = new RecordList(byId("list"), (position) => this.open(position));
    this.filters = new Filters(this.records, () => this.filter());
    this.panes = new PicturedPanes(pictures, () => this.correcting.update());
    this.correcting = new Correcting(this);
    this.recount(this.records);
  }

  /** Takes note of records that may have changed, so that drawing need not look at them all. */
  recount(records) {
    for (const record of records) this.reviewed[record.correction ? "add" : "delete"](record);
    this.filters.offerFields(records);
  }

  /** Records stay listed until the filters change, so none vanishes while it is being corrected. */
  filter(key) {
    const items = this.filters.apply();
    const some =
      items.length < this.records.length ? `${items.length.toLocaleString("en")} of ` : "";
    byId("count").textContent =
      `${some}${counted(this.records.length, "record")}, least confident first`;
    this.list.show(items);
    this.open(
      Math.max(
        items.findIndex((item) => item.record.key === key),
        0,
      ),
    );
  }

  step(by) {
    if (this.list.items[this.list.current + by]) this.open(this.list.current + by);
  }

  open(position) {
    const { record = null, places } = this.list.items[position] ?? {};
    openEditor()?.blur();
    this.record = record;
    this.rows = [];
    this.correcting.clicked = null;
    this.panes.clear();
    this.list.select(position);
    this.draw();
    if (!record) return;
    this.panes.activate(mostDoubtful(this.panes.value.rows, places?.[0].field)?.pointer ?? null);
    // So that a reload comes back to this record.
    unlessRefused(() =>
      history.replaceState(null, "", position ? `#${record.key}` : location.href.split("#")[0]),
    );
  }

  /** Edits that end where they began are no confirmation. */
  save(value, pick) {
    const { record } = this;
    if (record.isUntouched(value) && record.isUntouched(record.current)) return;
    const item = record.isUntouched(value) ? null : record.itemFor(value, { pick });
    this.change(() => (record.item = item));
  }

  reset() {
    this.change(() => this.record.supplant(null));
  }

  bringBack() {
    this.change(() => this.record.supplant(this.record.aside));
  }

  change(act, records = [this.record]) {
    this.steps.take(records, act);
    this.show(records);
  }

  show(changed) {
    this.recount(changed);
    this.isExported = false;
    byId("message").hidden = true;
    this.draw();
  }

  confirm() {
    const { record } = this;
    if (!record) return;
    const settle = () => {
      const marks = record.isIrrelevant ? { isIrrelevant: true } : {};
      this.change(() => (record.item = record.itemFor(record.current, marks)));
      const [problem] = record.problems;
      if (problem) this.panes.activate(problem.pointer);
      else this.step(1);
    };
    const isInQuestion =
      !record.isSettled && record.status !== "ok" && record.isUntouched(record.current);
    if (isInQuestion && record.text && !record.problems.length)
      askWhether(QUESTIONS[record.status], settle);
    else settle();
  }

  /** The value is kept under the mark. Taking the mark off is no word on whether it is right. */
  toggleRelevance() {
    const { record } = this;
    const { current, isIrrelevant } = record;
    const unmarked = record.isUntouched(current) ? null : record.itemFor(current);
    const item = isIrrelevant ? unmarked : record.itemFor(current, { isIrrelevant: true });
    this.change(() => (record.item = item));
    this.open(this.list.current);
    if (!isIrrelevant) this.step(1);
  }

  revert(from, to) {
    const changed = this.steps.revert(from, to);
    this.show(changed);
    if (changed.includes(this.record)) return;
    const position = this.list.items.findIndex((item) => item.record === changed[0]);
    if (position >= 0) return this.open(position);
    this.filters.only("");
    this.filter(changed[0].key);
  }

  export() {
    const { text, held } = exportRows(this.records, this.title);
    this.isExported = !held;
    this.tell(text, held > 0, held && "not exportable");
  }

  exportTable(format) {
    const { text, held, isRefused } = exportTable(this.records, this.title, this.table, format);
    this.tell(text, isRefused || held > 0, held && "not exportable");
  }

  async import(file) {
    const { changes, text, isWhole } = readImport(await file.text(), this.records);
    this.change(
      () => changes.forEach((item, record) => record.supplant(item)),
      [...changes.keys()],
    );
    const held = [...changes.keys()].filter((it) => it.obstacle && !it.isExported).length;
    const waiting = held ? ` ${counted(held, "record")} cannot be exported yet.` : "";
    this.tell(text + waiting, !isWhole || held > 0, held && "not exportable");
  }

  /** `status` names the filter that shows the records in question, if there is one. */
  tell(text, isWarning, status) {
    byId("message-text").textContent = text;
    Object.assign(byId("message"), {
      className: `notice ${isWarning ? "warn" : ""}`,
      hidden: false,
    });
    byId("show-held").hidden = !status;
    byId("show-held").onclick = () => {
      this.filters.only(status);
      this.filter();
    };
  }

  draw() {
    const reviewed = this.reviewed.size;
    Object.assign(byId("progress"), { max: this.records.length || 1, value: reviewed });
    byId("progress-text").textContent =
      `${reviewed.toLocaleString("en")} of ${this.records.length.toLocaleString("en")} reviewed`;
    Object.assign(byId("storage-warning"), {
      hidden: !this.store.warning,
      textContent: this.store.warning,
    });
    byId("record").hidden = !this.record;
    byId("nothing").hidden = Boolean(this.record);
    byId("nothing").textContent = this.records.length
      ? "No record matches the filters."
      : "There are no records.";
    byId("undo").disabled = !this.steps.done.length;
    byId("redo").hidden = !this.steps.undone.length;
    this.list.draw();
    if (this.record) this.drawRecord(this.record);
    else this.correcting.update();
  }

  drawRecord(record) {
    const { status, state, obstacle, isIrrelevant } = record;
    const hadFocus = byId("value").contains(document.activeElement);
    byId("record-id").textContent = record.name;
    byId("record-source").textContent = record.source === record.name ? "" : record.source;
    const verdict = state === "open" ? [] : tagsOf(record);
    byId("record-tags").replaceChildren(
      ...(record.isSettled ? [] : [tag(status, STATUS_TONES[status])]),
      ...verdict.map((each) => tag(...each)),
    );
    byId("reset").disabled = state === "open";
    byId("bring-back").hidden = record.aside === null;
    byId("irrelevant").ariaPressed = String(isIrrelevant);
    byId("edit-json").disabled = byId("inspector").hidden = isIrrelevant;
    byId("no-value").hidden = !isIrrelevant;
    reconcile(byId("notices"), [...noticesOf(record).entries()], JSON.stringify, ([, each]) =>
      notice(...each),
    );
    Object.assign(byId("obstacle"), {
      hidden: !obstacle,
      textContent: obstacle && whyHeld(record),
    });

    this.rows = isIrrelevant ? [] : rowsOf(record);
    if (!record.text) this.panes.document.showInstead("There is no text to show.");
    this.panes.setSheets(record.sheets);
    this.panes.show(record.text, this.rows);
    if (hadFocus && document.activeElement === document.body) this.panes.focus();
  }
}

/** The field to look at first: a faulty one, one with a doubt, or else the least confident. */
function mostDoubtful(rows, field) {
  const wanted = rows.filter((row) => field === undefined || row.field === field);
  const sureness = ({ evidence, value }) =>
    (evidence && lowestConfidence([evidence])) ?? (isLeaf(value) ? 2 : 3);
  const isFlagged = ({ evidence }) => evidence?.doubt || evidence?.isLost;
  return least(wanted, (row) => (row.problem ? -5 : sureness(row) - (isFlagged(row) ? 4 : 0)));
}
