// The playground: one extraction at a time, with the form, the answer and the server kept in step.

const EXTRACT_PATH = "v1/extract";

class Playground {
  constructor(samples) {
    this.server = new Server("Press Extract to enter it.");
    this.form = new RequestForm(samples, () => this.checkAnswer());
    this.answer = new AnswerView();
    this.copying = new CopyButtons();
    this.model = this.asked = this.running = null;
  }

  /** The server may have been restarted, with another model or other schemas. */
  async catchUp(options) {
    const models = await this.server.get("v1/models", options);
    const schemas = await this.server.get("v1/schemas", options);
    this.model = byId("model").textContent = models.get("data")[0].get("id");
    const news = this.form.serve(schemas.get("data"));
    if (news) byId("notices").append(notice(news, "warn"));
    this.checkAnswer();
  }

  checkAnswer() {
    if (!this.asked) return;
    const { model, question } = this.asked;
    if (model !== this.model) this.answer.markOutdated(`From ${model}`);
    else this.answer.markOutdated(question === this.form.question ? "" : "The input has changed");
  }

  async run() {
    if (this.running) return;
    byId("notices").replaceChildren();
    this.form.touch();
    this.answer.begin(this.form.read().get("text"));
    this.asked = null;
    this.copying.offer(null);
    this.setRunning(new AbortController());
    try {
      await this.catchUp({ signal: this.running.signal });
      await this.extract(this.form.read());
    } catch (error) {
      this.answer.breakOff(isAbort(error) ? "Stopped" : "Broken off");
      if (!isAbort(error)) throw error;
    } finally {
      this.setRunning(null);
    }
  }

  /** A button that is `disabled` would lose the keyboard's focus. */
  setRunning(controller) {
    this.running = controller;
    byId("run").ariaDisabled = Boolean(controller);
    byId("stop").ariaDisabled = !controller;
  }

  async extract(body) {
    this.asked = { model: this.model, question: this.form.question };
    this.answer.begin(body.get("text"));
    const url = new URL(EXTRACT_PATH, location.origin + location.pathname).href;
    this.copying.offer({ url, body, hasKey: Boolean(this.server.key) });
    const events = this.server.events(EXTRACT_PATH, bodyText(body), this.running.signal);
    for await (const [name, data] of events) {
      if (name === "progress") this.answer.showProgress(data);
      if (name === "partial") this.answer.showPartial(data);
      if (name === "record") return this.answer.finish(data);
    }
    throw new ServerError("The server ended its answer early. Try again.");
  }
}

function showError(error) {
  if (!(error instanceof ServerError || error instanceof InputProblem)) {
    byId("notices").append(notice(`The page failed (${error}). Reload it.`, "bad"));
    throw error;
  }
  byId("notices").append(notice(error.message, "bad"));
  byId("notices").scrollIntoView({ block: "nearest" });
  error.input?.focus({ preventScroll: true });
}

function start({ samples }) {
  startTheme(byId("theme"));
  byId("forget").onclick = () => {
    if (!confirm("Forget the text, your schemas, the options and the key?")) return;
    const forgetAll = () => [FORM_ITEM, KEY_ITEM].forEach(forget);
    forgetAll();
    addEventListener("pagehide", forgetAll); // a call that is under way may keep the form again
    location.reload();
  };
  const playground = new Playground(samples);
  byId("request").onsubmit = (event) => {
    event.preventDefault();
    playground.run().catch(showError);
  };
  byId("stop").onclick = () => playground.running?.abort();
  byId("request").onkeydown = (event) => {
    if (event.key !== "Enter" || !(event.ctrlKey || event.metaKey)) return;
    event.preventDefault();
    byId("request").requestSubmit();
  };
  // Coming back from the terminal is no reason for a dialog or a complaint: Extract gives those.
  window.onfocus = () =>
    playground.catchUp({ mayAskForKey: false }).catch((error) => {
      if (!(error instanceof ServerError)) showError(error);
    });
  playground.catchUp().catch(showError);
}
