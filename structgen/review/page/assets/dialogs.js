// Asking for JSON, for a new key, or for a yes.

/**
 * The dialog stays open for as long as `apply` returns a complaint. `draft` reads and writes what
 * was typed and not applied, which is shown again the next time.
 */
function askForText({ heading, text, rows, apply, draft }) {
  const [dialog, input, problem, swap] = ["dialog", "input", "problem", "swap"].map((name) =>
    byId(`text-${name}`),
  );
  let typed = draft?.read() ?? null;
  const show = (isDraft) => {
    input.value = isDraft ? typed : text;
    swap.textContent = isDraft ? "Show the present value" : "Show what I typed";
    swap.onclick = () => show(!isDraft);
    byId("text-note").hidden = !isDraft;
    problem.textContent = "";
    input.focus();
    input.setSelectionRange(0, 0);
  };
  byId("text-heading").textContent = heading;
  input.rows = rows;
  swap.hidden = typed === null;
  input.oninput = () => {
    draft?.write(input.value === text ? null : input.value);
    if (!byId("text-note").hidden) typed = input.value;
  };
  byId("text-cancel").onclick = () => dialog.close();
  byId("text-apply").onclick = () => {
    problem.textContent = apply(input.value) ?? "";
    if (problem.textContent) return;
    draft?.write(null);
    dialog.close();
  };
  input.onkeydown = (event) => {
    if (event.key !== "Enter" || event.isComposing) return;
    if (event.repeat) return event.preventDefault();
    if (rows > 1 && keyName(event) !== "Ctrl+Enter") return;
    event.preventDefault();
    event.stopPropagation();
    byId("text-apply").click();
  };
  dialog.showModal();
  show(typed !== null);
}

function askForJson({ heading, value, draft, onValue }) {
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
  askForText({ heading, text: prettyJson(value), rows: 18, apply, draft });
}

function askWhether(question, onYes) {
  byId("question").textContent = question;
  byId("question-yes").onclick = () => {
    byId("question-dialog").close();
    onYes();
  };
  byId("question-dialog").showModal();
}
