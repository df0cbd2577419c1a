// The request: a text, and a schema that is named by the server, a sample, or pasted.

class InputProblem extends Error {}

class RequestForm {
  constructor(samples) {
    [this.text, this.choice, this.schema] = ["text", "schema-choice", "schema"].map(byId);
    this.samples = samples.map(({ name, text, schema }) =>
      offer(name, parseJson(schema), { sampleText: text }),
    );
    this.own = Object.assign(element("option", {}, "Your own"), { schemaText: "" });
    this.choice.append(element("optgroup", { label: "Samples" }, ...this.samples), this.own);
    this.choice.onchange = () => this.fill();
    this.schema.oninput = () => {
      this.own.selected = true;
      this.own.schemaText = this.schema.value;
    };
    this.fill();
  }

  /** Lists the server's schemas first, and selects one unless the user has changed the form. */
  addNamed(named) {
    if (!named.length) return;
    const isUntouched = this.samples[0].selected && this.text.value === this.samples[0].sampleText;
    const options = named.map((each) =>
      offer(each.get("id"), each.get("schema"), { isNamed: true }),
    );
    const [chosen] = isUntouched ? options : this.choice.selectedOptions;
    this.choice.prepend(element("optgroup", { label: "On this server" }, ...options));
    chosen.selected = true;
    if (isUntouched) this.fill();
    if (named[0].get("tuned")) this.keepTo(options[0]);
  }

  /** A tuned model takes no other schema and no instructions, but a precision. */
  keepTo(option) {
    this.choice.replaceChildren(option);
    this.fill();
    this.schema.readOnly = true;
    byId("instructions").value = "";
    for (const input of ["instructions", "precision"].map(byId))
      for (const each of [input, ...input.labels]) each.hidden = input.id !== "precision";
  }

  /** A sample's text never replaces the person's own. */
  fill() {
    const [chosen] = this.choice.selectedOptions;
    this.schema.value = chosen.schemaText;
    const isSample = ["", ...this.samples.map((each) => each.sampleText)].includes(this.text.value);
    if (isSample && chosen !== this.own) this.text.value = chosen.sampleText ?? "";
  }

  /** The body of the request. Throws InputProblem. */
  read() {
    if (!this.text.value.trim())
      throw this.problem(this.text, "There is no text. Paste one first.");
    const instructions = byId("instructions").value.trim();
    const body = new Map([
      ["text", this.text.value],
      ["schema", this.readSchema()],
      ["stream", true],
    ]);
    if (instructions) body.set("instructions", instructions);
    if (byId("allow-missing").checked) body.set("allow_missing", true);
    if (byId("locale").value.trim()) body.set("locale", byId("locale").value.trim());
    const precision = byId("precision").valueAsNumber;
    return Number.isNaN(precision) ? body : body.set("precision", readJson(String(precision)));
  }

  readSchema() {
    const [chosen] = this.choice.selectedOptions;
    // A server's schema is sent by name, so that its Python validators still run.
    if (chosen.isNamed) return chosen.value;
    if (!this.schema.value.trim())
      throw this.problem(this.schema, "There is no schema. Pick or paste one.");
    try {
      return readJson(this.schema.value);
    } catch (error) {
      throw this.problem(this.schema, `The schema is not JSON: ${error.message}`);
    }
  }

  problem(input, message) {
    input.focus();
    return new InputProblem(message);
  }
}

function offer(name, schema, details) {
  return Object.assign(element("option", { value: name }, name), {
    schemaText: prettyJson(schema, 52),
    ...details,
  });
}
