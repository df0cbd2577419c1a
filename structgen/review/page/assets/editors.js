// Typing a scalar, or picking a choice, in its row.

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
function editInPlace(rowElement, row, statements, { typed, onCommit, onClose }) {
  const choices = typed === undefined && choicesOf(row.options);
  const input = choices ? choiceInput(choices, row) : textInput(row);
  const initial = input.value;
  input.setAttribute("aria-label", `Correct ${row.pointer || "the value"}`);
  rowElement.classList.add("editing");
  rowElement.querySelector(".content").after(input);

  const read = () => {
    if (choices) return choices[input.value];
    return valueTyped(statements, row.options, input.value, typeof row.value === "string");
  };
  const close = ({ keep, refocus }) => {
    input.onblur = window.onpagehide = null;
    input.remove();
    rowElement.classList.remove("editing");
    if (keep && input.value !== initial) onCommit(read());
    onClose({ refocus });
  };
  input.onkeydown = (event) => {
    const key = event.isComposing ? "" : keyName(event);
    const isLine = typed !== undefined && !input.value.includes("\n");
    // These keep the edit, and then do what they always do.
    if (/^(Ctrl\+Enter|Page(Up|Down))$/.test(key) || (isLine && /^Arrow(Up|Down)$/.test(key)))
      return close({ keep: true, refocus: true });
    if (key !== "Enter" && key !== "Escape") return;
    event.preventDefault();
    event.stopPropagation();
    if (!event.repeat) close({ keep: key === "Enter", refocus: true });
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
