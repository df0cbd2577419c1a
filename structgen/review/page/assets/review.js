// The review page: one open record out of a filtered list.

const SOURCE_NOTES = {
  changed: "The source has changed since the extraction, so nothing is highlighted.",
  missing: "The source was not found.",
};
const NEW_ANSWER_NOTE =
  "This is the value that you reviewed earlier. Reset replaces it with the new answer.";

class Review {
  constructor({ title, schema, records, pictures }) {
    this.title = title;
    this.rules = new Rules(schema.rules);
    // Redrawing could remove an open editor, which redraws by itself when it closes.
    this.store = new Store(() => openEditor() || this.draw());
    this.records = records.map((data) => new ReviewRecord(data, this.rules, this.store));
    recoverCorrections(this.records, this.store);
    this.record = null;
    this.rows = [];
    this.history = [];
    this.list = new RecordList(byId("list"), (position) => this.open(position));
    this.filters = new Filters(this.records, () => this.filter());
    this.panes = new PicturedPanes(pictures, () => this.correcting.update());
    this.correcting = new Correcting(this);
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

  save(value, pick) {
    this.change(() => this.record.save(value, pick));
  }

  reset() {
    this.change(() => this.store.write(this.record.key, null));
  }

  change(act) {
    const { key } = this.record;
    const before = this.store.read(key);
    act();
    if (this.store.read(key) !== before) this.history.push({ key, before });
    this.isExported = false;
    byId("message").hidden = true;
    this.draw();
  }

  confirm() {
    if (!this.record) return;
    this.save(this.record.current);
    const [problem] = this.record.problems;
    if (problem) this.panes.activate(problem.pointer);
    else this.step(1);
  }

  undo() {
    const { key, before } = this.history.pop();
    this.store.write(key, before);
    const position = this.list.items.findIndex((item) => item.record.key === key);
    if (position === this.list.current) return this.draw();
    if (position >= 0) return this.open(position);
    this.filters.only("");
    this.filter(key);
  }

  export() {
    const { text, held } = exportRows(this.records, this.title);
    this.isExported = !held;
    byId("message-text").textContent = text;
    byId("message").className = `notice ${held ? "warn" : ""}`;
    byId("message").hidden = false;
    byId("show-held").hidden = !held;
  }

  draw() {
    const reviewed = this.records.filter((record) => record.state !== "open").length;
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
    byId("undo").disabled = !this.history.length;
    this.list.draw();
    if (this.record) this.drawRecord(this.record);
    else this.correcting.update();
  }

  drawRecord(record) {
    const { status, state, sourceState, obstacle } = record;
    const hadFocus = byId("value").contains(document.activeElement);
    byId("record-id").textContent = record.name;
    byId("record-source").textContent = record.source === record.name ? "" : record.source;
    const verdict = state === "open" ? [] : tagsOf(record);
    byId("record-tags").replaceChildren(
      tag(status, STATUS_TONES[status]),
      ...verdict.map((each) => tag(...each)),
    );
    byId("reset").disabled = state === "open";

    const notices = [
      [record.error, status === "failed" ? "bad" : "warn"],
      [
        status === "failed" &&
          state === "open" &&
          record.text &&
          (record.isAnswered
            ? "This is the last attempt, which a validator refused. You can correct it."
            : "There is no value. You can fill one in."),
        "",
      ],
      [record.hasNewAnswer && NEW_ANSWER_NOTE, ""],
      ...record.notRead.map((sentence) => [
        sourceState === "same" ? sentence : `At extraction: ${sentence}`,
        "warn",
      ]),
      [record.note ?? SOURCE_NOTES[sourceState], sourceState === "reread" ? "" : "warn"],
      ...pictureNotes(record.sheets).map((sentence) => [sentence, ""]),
    ].filter(([text]) => text);
    reconcile(byId("notices"), [...notices.entries()], JSON.stringify, ([, each]) =>
      notice(...each),
    );
    Object.assign(byId("obstacle"), {
      hidden: !obstacle,
      textContent: obstacle && whyHeld(record),
    });

    this.rows = rowsOf(record);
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

function start(data) {
  byId("title").textContent = data.title;
  byId("schema-name").textContent = data.schema.name;
  byId("validators").hidden = !data.schema.mayRefuse;
  startTheme(byId("theme"));

  const review = new Review(data);
  for (const name of ["undo", "reset", "confirm", "export"])
    byId(name).onclick = () => review[name]();
  byId("dismiss").onclick = () => (byId("message").hidden = true);
  byId("show-held").onclick = () => {
    review.filters.only("not exportable");
    review.filter();
  };
  addEventListener("beforeunload", (event) => {
    if (review.store.unsaved.size && !review.isExported) event.preventDefault();
  });
  startKeys(review);
  review.filter(location.hash.slice(1));
}
