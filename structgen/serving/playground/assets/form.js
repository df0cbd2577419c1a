// The request as the person types it, which a reload brings back.

const TYPED_INPUTS = ["text", "instructions", "precision", "allow-missing", "locale"];

class InputProblem extends Error {
  constructor(input, message) {
    super(message);
    this.input = input;
  }
}

class RequestForm {
  constructor(samples, onChange) {
    this.text = byId("text");
    this.schemas = new SchemaChoices(samples);
    this.isTouched = false;
    this.offerSampleText();
    const kept = recall(FORM_ITEM);
    if (kept) this.restore(JSON.parse(kept));
    byId("request").oninput = ({ target }) => {
      if (target === this.schemas.editor) this.schemas.takeEdit();
      if (target === this.schemas.list) this.choose(this.schemas.picked);
      this.touch();
      onChange();
    };
  }

  choose(choice) {
    this.schemas.choose(choice);
    this.offerSampleText();
  }

  /** A sample's text never replaces the person's own. */
  offerSampleText() {
    const { samples, chosen } = this.schemas;
    const isSample = ["", ...samples.map((each) => each.sampleText)].includes(this.text.value);
    if (isSample && chosen.origin !== "yours")
      this.text.value = samples.find((each) => each.name === chosen.name)?.sampleText ?? "";
  }

  /** From now on the form is the person's: it is kept, and the page no longer fills it in. */
  touch() {
    this.isTouched = true;
    const state = {
      typed: Object.fromEntries(TYPED_INPUTS.map((id) => [id, byId(id).value])),
      schemas: this.schemas.state,
    };
    byId("unkept").hidden = keep(FORM_ITEM, JSON.stringify(state));
  }

  restore({ typed, schemas }) {
    this.isTouched = true;
    for (const id of TYPED_INPUTS) byId(id).value = typed[id];
    this.schemas.restore(schemas);
  }

  /** Takes the server's schemas. Returns a sentence if that changes what the person chose. */
  serve(listed) {
    const { schemas } = this;
    const news = schemas.serve(listed);
    // A tuned model takes no instructions, but a precision.
    showInput(byId("instructions"), !schemas.isTuned);
    showInput(byId("precision"), schemas.isTuned);
    if (this.isTouched) {
      this.touch();
      return news;
    }
    schemas.own = [];
    this.choose(schemas.all[0]);
  }

  /** The body of the request. Throws InputProblem. */
  read() {
    if (!this.text.value.trim())
      throw new InputProblem(this.text, "There is no text. Paste one first.");
    const typed = (id) => (byId(id).disabled ? "" : byId(id).value.trim());
    const optional = Object.entries({
      instructions: typed("instructions"),
      precision: typed("precision") && readJson(String(byId("precision").valueAsNumber)),
      allow_missing: typed("allow-missing") && readJson(typed("allow-missing")),
      locale: typed("locale"),
    });
    return new Map([
      ["text", this.text.value],
      ["schema", this.readSchema()],
      ...optional.filter(([, value]) => value !== ""),
      ["stream", true],
      ["progress", true],
    ]);
  }

  readSchema() {
    const { chosen, editor } = this.schemas;
    // A server's schema is sent by name, so that its Python validators still run.
    if (chosen.origin === "server") return chosen.name;
    if (!chosen.text.trim())
      throw new InputProblem(editor, "There is no schema. Pick or paste one.");
    try {
      return readJson(chosen.text);
    } catch (error) {
      throw new InputProblem(editor, `The schema is not JSON: ${error.message}`);
    }
  }

  /** Alike for two forms that ask the same. Null for one that cannot be sent. */
  get question() {
    const { origin, text } = this.schemas.chosen;
    try {
      return writeJson([this.read(), origin === "server" && text]);
    } catch (error) {
      if (error instanceof InputProblem) return null;
      throw error;
    }
  }
}

function showInput(input, isShown) {
  input.disabled = !isShown;
  for (const each of [input, ...input.labels]) each.hidden = !isShown;
}
