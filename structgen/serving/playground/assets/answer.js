// The answer as it comes in, and what it is worth: whole, incomplete, or out of date.

class AnswerView {
  constructor() {
    this.panes = new Panes();
    this.panes.document.showInstead(
      "Press Extract. The text appears here, with the evidence for each field.",
    );
    this.outdated = ""; // the reason, if it is
    this.say("");
    byId("value").onkeydown = (event) => {
      const by = { ArrowDown: 1, ArrowUp: -1 }[event.key];
      if (!by) return;
      event.preventDefault();
      this.panes.step(by);
    };
  }

  begin(text) {
    [this.text, this.began, this.outdated, this.pieces] = [text, performance.now(), "", ""];
    this.panes.clear();
    this.panes.hues.clear(); // or earlier schemas' fields would use up the colours
    this.panes.show(text, []);
    byId("raw").hidden = true;
    this.say("Extracting…", { isRunning: true });
    byId("value").scrollIntoView({ block: "nearest" });
  }

  showProgress(progress) {
    const [done, total] = ["done", "total"].map((key) => Number(progress.get(key).text));
    this.pieces = `${done} of ${counted(total, "piece")}`;
    Object.assign(byId("progress"), { max: total, value: done });
    this.say(`Extracting… ${this.pieces} read`, { isRunning: true });
  }

  showPartial(partial) {
    // An opening bracket is no value yet, and would be shown as an empty one.
    if (!isEmpty(partial.get("value"))) this.showRows(rowsIn(partial, false));
  }

  finish(record) {
    const [status, error] = [record.get("status"), record.get("error")];
    this.showRows(status === "failed" && !record.has("attempt") ? [] : rowsIn(record, true));
    const tokens = counted(Number(record.get("usage").get("output_tokens").text), "token");
    const seconds = ((performance.now() - this.began) / 1000).toFixed(1);
    this.say(`${tokens} in ${seconds} s`, { status });
    const warnings = (record.get("warnings") ?? []).map((text) => notice(text, "warn"));
    byId("notices").append(...(error ? [notice(error, STATUS_TONES[status])] : []), ...warnings);
    byId("raw-json").textContent = prettyJson(record.get("value"), 56);
    byId("raw").hidden = status === "failed";
  }

  /** `how` is "Stopped", or another word for the end that came instead of a record. */
  breakOff(how) {
    if (this.panes.value.rows.length) this.say(`${how} before the end`, { status: "incomplete" });
    else this.say(this.pieces ? `${how} after ${this.pieces}, with no value` : "No value");
  }

  markOutdated(reason) {
    if (reason === this.outdated) return; // or a screen reader would repeat it at each key
    this.outdated = reason;
    this.showOutcome();
  }

  /** A row is built anew when it changes, which would drop the keyboard's place in it. */
  showRows(rows) {
    const { value } = this.panes;
    const focused = document.activeElement.closest(".row");
    this.panes.show(this.text, rows);
    if (focused && !focused.isConnected) {
      const again = value.elementOf(focused.dataset.pointer)?.querySelector(".content");
      (again ?? value.root).focus({ preventScroll: true });
    }
  }

  say(words, { status = null, isRunning = false } = {}) {
    this.outcome = { words, status };
    byId("value").ariaBusy = isRunning;
    byId("progress").hidden = !(isRunning && this.pieces);
    this.showOutcome();
  }

  showOutcome() {
    const { words, status } = this.outcome;
    const isOutdated = Boolean(status && this.outdated);
    const tone = status === "incomplete" ? "warn" : STATUS_TONES[status] || "good";
    const tags = [
      status && !(isOutdated && status === "ok") && tag(status, tone),
      isOutdated && tag("out of date", "warn"),
    ].filter(Boolean);
    const said = isOutdated ? this.outdated : words;
    byId("outcome").replaceChildren(...tags.flatMap((each) => [each, " "]), said);
    byId("answer").classList.toggle("outdated", isOutdated);
    byId("answer").classList.toggle("incomplete", status === "incomplete");
  }
}

/** While the value streams, a field without a span is not yet marked "not in text". */
function rowsIn(data, isFinal) {
  return placesOf(data.get(data.has("attempt") ? "attempt" : "value")).map((place) => {
    const evidence = JSON.parse(writeJson(data.get("fields").get(place.pointer) ?? null));
    return { ...place, evidence: isFinal || evidence?.span ? evidence : null };
  });
}
