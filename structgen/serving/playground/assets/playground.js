// The playground: run one extraction, and show its value while it grows.

class Playground {
  constructor(samples) {
    this.server = new Server();
    this.form = new RequestForm(samples);
    this.panes = new Panes();
    this.running = null;
    this.panes.document.showInstead(
      "Press Extract. The text appears here, with the evidence for each field.",
    );
  }

  async connect() {
    const models = await this.server.get("v1/models");
    const schemas = await this.server.get("v1/schemas");
    if (this.isConnected) return;
    this.isConnected = true;
    byId("model").textContent = models.get("data")[0].get("id");
    this.form.addNamed(schemas.get("data"));
  }

  async run() {
    if (this.running) return;
    byId("notices").replaceChildren();
    const request = this.form.read();
    this.setRunning(new AbortController());
    try {
      await this.extract(request);
    } catch (error) {
      byId("outcome").textContent =
        error.name === "AbortError" ? "Stopped: the value is incomplete" : "";
      if (error.name !== "AbortError") throw error;
    } finally {
      this.setRunning(null);
    }
    if (!this.isConnected) await this.connect();
  }

  setRunning(controller) {
    const hadFocus = document.activeElement.matches("#run, #stop");
    this.running = controller;
    byId("run").disabled = Boolean(controller);
    byId("stop").disabled = !controller;
    byId("value").ariaBusy = Boolean(controller);
    if (hadFocus) byId("run").focus();
  }

  async extract(request) {
    const [text, began] = [request.get("text"), performance.now()];
    this.panes.clear();
    this.panes.show(text, []);
    byId("raw").hidden = true;
    byId("outcome").textContent = "Extracting…";
    byId("document").scrollIntoView({ block: "nearest" });
    for await (const [name, data] of this.server.events(
      "v1/extract",
      writeJson(request),
      this.running.signal,
    )) {
      const isBlank = data.get("status") === "failed" && !data.has("attempt");
      this.panes.show(text, isBlank ? [] : rowsIn(data, name === "record"));
      if (name === "record") return this.finish(data, (performance.now() - began) / 1000);
    }
    throw new ServerError("The server ended its answer early. Try again.");
  }

  finish(record, seconds) {
    const [status, error] = [record.get("status"), record.get("error")];
    const tokens = counted(Number(record.get("usage").get("output_tokens").text), "token");
    byId("outcome").replaceChildren(
      tag(status, STATUS_TONES[status] || "good"),
      ` ${tokens} in ${seconds.toFixed(1)} s`,
    );
    const warnings = (record.get("warnings") ?? []).map((text) => notice(text, "warn"));
    byId("notices").append(...(error ? [notice(error, STATUS_TONES[status])] : []), ...warnings);
    byId("raw-json").textContent = prettyJson(record.get("value"), 56);
    byId("raw").hidden = status === "failed";
  }
}

/** While the value streams, a field without a span is not yet marked "not in text". */
function rowsIn(data, isFinal) {
  return placesOf(data.get(data.has("attempt") ? "attempt" : "value")).map((place) => {
    const evidence = JSON.parse(writeJson(data.get("fields").get(place.pointer) ?? null));
    return { ...place, evidence: isFinal || evidence?.span ? evidence : null };
  });
}

function showError(error) {
  const isExpected = error instanceof ServerError || error instanceof InputProblem;
  const text = isExpected
    ? error.message
    : `The server cannot be reached (${error.message}). Check that it is running.`;
  byId("notices").replaceChildren(notice(text, "bad"));
  byId("notices").scrollIntoView({ block: "nearest" });
}

function start({ samples }) {
  startTheme(byId("theme"));
  const playground = new Playground(samples);
  byId("request").onsubmit = (event) => {
    event.preventDefault();
    playground.run().catch(showError);
  };
  byId("stop").onclick = () => playground.running.abort();
  byId("request").onkeydown = ({ key, ctrlKey, metaKey }) => {
    if (key === "Enter" && (ctrlKey || metaKey)) byId("request").requestSubmit();
  };
  byId("value").onkeydown = (event) => {
    const by = { ArrowDown: 1, ArrowUp: -1 }[event.key];
    if (!by) return;
    event.preventDefault();
    playground.panes.step(by);
  };
  playground.connect().catch(showError);
}
