// The schemas to choose from: the server's, the samples, and the person's own. An edit of one of
// the first two makes a new schema of the person's, so no edit replaces another schema.

const ORIGINS = [
  ["server", "On this server"],
  ["sample", "Samples"],
  ["yours", "Yours"],
];
const UNTITLED = "Untitled";
const NEW_SCHEMA = { origin: "yours", name: UNTITLED, text: "" };

class SchemaChoices {
  /** A choice is `{origin, name, text}`. A sample also has a `sampleText`. */
  constructor(samples) {
    [this.list, this.editor] = ["schema-choice", "schema"].map(byId);
    this.samples = samples.map(({ name, schema, text }) => ({
      ...choiceOf("sample", name, parseJson(schema)),
      sampleText: text,
    }));
    [this.served, this.own, this.isTuned] = [[], [], false];
    this.choose(this.samples[0]);
  }

  get all() {
    return this.isTuned ? this.served : [...this.served, ...this.samples, ...this.own, NEW_SCHEMA];
  }

  get picked() {
    return this.all.find((each) => this.labelOf(each) === this.list.value);
  }

  /** A schema of the person's that is empty, or only a copy, goes once they leave it. */
  choose(choice) {
    const given = ["", ...[...this.served, ...this.samples].map((each) => each.text)];
    this.own = this.own.filter((each) => each === choice || !given.includes(each.text.trim()));
    this.chosen = choice;
    this.show();
  }

  takeEdit() {
    if (!this.own.includes(this.chosen)) this.chosen = this.adopt(this.chosen);
    this.chosen.text = this.editor.value;
    this.chosen.name = titleIn(this.chosen.text) ?? this.chosen.name;
    this.show();
  }

  adopt({ name, text }) {
    this.own.push({ origin: "yours", name, text });
    return this.own.at(-1);
  }

  /** Takes the server's list. Returns a sentence if that changes the chosen schema. */
  serve(listed) {
    const was = this.chosen;
    this.served = listed.map((each) => choiceOf("server", each.get("id"), each.get("schema")));
    this.isTuned = Boolean(listed[0]?.get("tuned"));
    let now = was;
    if (was.origin === "server")
      now = this.served.find((each) => each.name === was.name) ?? this.adopt(was);
    this.choose(this.isTuned ? this.served[0] : now);
    if (this.chosen !== now)
      return `This model is tuned for ${this.chosen.name}, and takes no other schema.`;
    if (now.origin !== was.origin)
      return (
        `The server no longer has ${was.name}. Its JSON Schema is kept as ` +
        `“${this.labelOf(now)}”, without any Python validators.`
      );
    if (now.text !== was.text) return `The server's ${was.name} has changed.`;
  }

  /** No two are alike, and each says where its schema is from: a closed list shows no groups. */
  labelOf(choice) {
    if (choice === NEW_SCHEMA) return "New schema";
    const place = this.own.filter((each) => each.name === choice.name).indexOf(choice);
    return `${choice.name} (${choice.origin}${place > 0 ? `, ${place + 1}` : ""})`;
  }

  show() {
    const groups = ORIGINS.map(([origin, label]) => ({
      label,
      names: this.all.filter((each) => each.origin === origin).map((each) => this.labelOf(each)),
    })).filter(({ names }) => names.length);
    reconcile(this.list, groups, JSON.stringify, ({ label, names }) =>
      element("optgroup", { label }, ...names.map((name) => new Option(name, name))),
    );
    this.list.value = this.labelOf(this.chosen);
    this.editor.readOnly = this.isTuned;
    // Setting it would move the caret, and end the browser's undo.
    if (this.editor.value === this.chosen.text) return;
    this.editor.value = this.chosen.text;
    this.editor.scrollTo(0, 0);
  }

  get state() {
    return { own: this.own, chosen: this.chosen, label: this.labelOf(this.chosen) };
  }

  /** A schema of the server's stands as it was, until the server has been asked. */
  restore({ own, chosen, label }) {
    this.own = own;
    this.served = chosen.origin === "server" ? [chosen] : [];
    this.choose(this.all.find((each) => this.labelOf(each) === label) ?? this.adopt(chosen));
  }
}

const choiceOf = (origin, name, schema) => ({ origin, name, text: prettyJson(schema, 52) });

/** Undefined for text that is no JSON, as in the middle of an edit. */
function titleIn(text) {
  try {
    const title = JSON.parse(text)?.title;
    return (typeof title === "string" && shortened(title.trim(), 40)) || UNTITLED;
  } catch {
    return undefined;
  }
}
