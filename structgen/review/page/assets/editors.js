// The two ways to type: in place for a scalar, and in a dialog for JSON or a new key.

const openEditor = () => byId("value").querySelector(".editor");

/** The values to choose from, if the field takes nothing else. */
function choicesOf(options) {
  const isClosed = options.length && options.every((shape) => shape.type === "enum");
  return isClosed ? options.flatMap((shape) => shape.values) : null;
}

/**
 * Enter, or leaving, calls `onCommit` with the new value if there is one; Escape does not.
 * With `typed`, the editor starts with that text, and even a choice is typed.
 */
function editInPlace(rowElement, row, rules, { typed, onCommit, onClose }) {
  const choices = typed === undefined && choicesOf(row.options);
  const input = choices ? choiceInput(choices, row) : textInput(row);
  const initial = input.value;
  input.setAttribute("aria-label", `Correct ${row.pointer || "the value"}`);
  rowElement.classList.add("editing");
  rowElement.querySelector(".content").after(input);

  const read = () => {
    if (choices) return choices[input.value];
    return valueFromText(rules, row.options, input.value, {
      wasString: typeof row.value === "string",
    });
  };
  const close = ({ keep, refocus }) => {
    input.onblur = window.onpagehide = null;
    input.remove();
    rowElement.classList.remove("editing");
    if (keep && input.value !== initial) onCommit(read());
    onClose({ refocus });
  };
  input.onkeydown = (event) => {
    const isEnter = event.key === "Enter" && !event.shiftKey;
    if (event.isComposing || !(isEnter || event.key === "Escape")) return;
    event.preventDefault();
    event.stopPropagation();
    close({ keep: isEnter, refocus: true });
  };
  if (choices) onPicked(input, () => close({ keep: true, refocus: true }));
  // Switching to another window also fires `blur`, but must not close the editor.
  input.onblur = () => document.activeElement === input || close({ keep: true });
  window.onpagehide = () => close({ keep: true });
  input.focus();
  if (typed === undefined) input.select?.();
  else input.value = typed;
}

function textInput({ value }) {
  const input = element("textarea", { class: "editor", dir: "auto", rows: 1, spellcheck: "false" });
  input.value = value === null || value === undefined ? "" : plainText(value);
  return input;
}

function choiceInput(choices, { value, isAbsent }) {
  const options = choices.map((choice, index) =>
    element("option", { value: index }, plainText(choice)),
  );
  const input = element("select", { class: "editor" }, ...options);
  input.selectedIndex = isAbsent ? -1 : choices.map(identityOf).indexOf(identityOf(value));
  return input;
}

/** The dialog stays open for as long as `apply` returns a complaint. */
function askForText({ heading, text, rows, apply }) {
  const [dialog, input, problem] = ["text-dialog", "text-input", "text-problem"].map(byId);
  byId("text-heading").textContent = heading;
  Object.assign(input, { value: text, rows });
  problem.textContent = "";
  byId("text-cancel").onclick = () => dialog.close();
  byId("text-apply").onclick = () => {
    problem.textContent = apply(input.value) ?? "";
    if (!problem.textContent) dialog.close();
  };
  input.onkeydown = (event) => {
    if (
      event.key !== "Enter" ||
      event.isComposing ||
      !(rows === 1 || event.ctrlKey || event.metaKey)
    )
      return;
    event.preventDefault();
    byId("text-apply").click();
  };
  dialog.showModal();
  input.setSelectionRange(0, 0);
}

function askForJson(heading, value, onValue) {
  const apply = (text) => {
    let read;
    try {
      read = readJson(text);
      identityOf(read); // what is nested too deeply to walk must not be stored
    } catch (error) {
      return `This is not JSON that the page can read: ${error.message}`;
    }
    onValue(read);
  };
  askForText({ heading, text: prettyJson(value), rows: 18, apply });
}
