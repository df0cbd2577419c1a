// The keyboard, and its help. A key that types a character is never a command, and no command has
// Alt, with which many layouts type.

const IS_MAC = /Mac|iP/.test(navigator.platform);
const KEY_CAPS = {
  ArrowDown: "↓",
  ArrowUp: "↑",
  ArrowRight: "→",
  ArrowLeft: "←",
  Ctrl: IS_MAC ? "⌘" : "Ctrl",
};

/** As in "Ctrl+Shift+Z". The Command key counts as Ctrl. */
function keyName({ key = "", code, ctrlKey, metaKey, altKey, shiftKey }) {
  // A layout without Latin letters has its shortcuts where the Latin one has.
  const own = /^[^\0-\x7f]$/.test(key) ? code.replace("Key", "") : key;
  const held = [(ctrlKey || metaKey) && "Ctrl", altKey && "Alt", shiftKey && "Shift"];
  return [...held, own.length === 1 ? own.toUpperCase() : own].filter(Boolean).join("+");
}

/** AltGr may come as Ctrl with Alt. An accent, or an input method, begins with a key of no text. */
function typesText({ key, ctrlKey, metaKey, altKey }) {
  const isShortcut = metaKey || (altKey ? !ctrlKey && /^\w$/.test(key) : ctrlKey);
  return /^(\S|Dead|Process)$/u.test(key) && !isShortcut;
}

function bindingsOf(review) {
  const { panes, correcting } = review;
  const click = (id) => () => byId(id).click();
  const correct = (name) => () => correcting.run(name);
  const move = (by) => () => (byId("list").matches(":focus-within") ? review : panes).step(by);
  const enter = () => correcting.run(panes.selection() ? "use-selection" : "edit");
  // The keys, what they do, and a word for the footer.
  return [
    [["ArrowDown"], "Next field; in the list, next record", move(1), "field"],
    [["ArrowUp"], "Previous field; in the list, previous record", move(-1)],
    [["ArrowRight", "PageDown"], "Next record", () => review.step(1), "record"],
    [["ArrowLeft", "PageUp"], "Previous record", () => review.step(-1)],
    [
      ["Enter", "F2"],
      "Use the selected text, or else edit the field",
      enter,
      "edit, or use the selection",
    ],
    [
      ["Delete", "Backspace"],
      "Set the field to null, or remove the item",
      () => correcting.clear(),
    ],
    [["Shift+Enter"], "Add an item or a key", correct("add")],
    [["Insert"], "Insert an item above this one", correct("insert")],
    [["Ctrl+Enter"], "Confirm the record and go on", click("confirm"), "confirm"],
    [["Ctrl+Z"], "Undo", click("undo"), "undo"],
    [["Ctrl+Shift+Z"], "Redo", click("redo")],
    [["Home"], "Search", () => byId("search").select(), "search"],
    [["Escape"], "Cancel an edit, or drop the selection", () => panes.clearSelection()],
    [
      ["Shift+ArrowRight"],
      "Picture or text, for a PDF or a scan",
      () => panes.hasPictures && panes.choose(!panes.showsPictures),
    ],
    [["Shift+ArrowUp"], "Zoom in", click("zoom-in")],
    [["Shift+ArrowDown"], "Zoom out", click("zoom-out")],
  ];
}

function startKeys(review) {
  const { panes, correcting } = review;
  const bindings = bindingsOf(review);
  const cap = (key) =>
    element(
      "kbd",
      {},
      key.replace(/\w+/g, (word) => KEY_CAPS[word] ?? word),
    );
  for (const [keys, meaning, , hint] of bindings) {
    byId("key-list").append(element("dt", {}, ...keys.map(cap)), element("dd", {}, meaning));
    if (hint) byId("key-hints").append(element("span", {}, cap(keys[0]), ` ${hint}`));
  }
  byId("help").onclick = () => byId("help-dialog").showModal();

  const isBusy = () =>
    document.querySelector("dialog[open]") ||
    document.activeElement.matches("input, textarea, select");
  addEventListener("keydown", (event) => {
    const [key, focused] = [keyName(event), document.activeElement];
    // A key that is held down moves on, but must not confirm, remove or undo things unseen.
    if (event.repeat && !focused.matches("textarea") && /Enter$/.test(key))
      return event.preventDefault();
    if (event.isComposing || document.querySelector("dialog[open]")) return;
    if (isBusy()) {
      if (key === "Escape" || (focused.id === "search" && ["Enter", "ArrowDown"].includes(key))) {
        event.preventDefault();
        focused.blur();
      }
      return;
    }
    if (typesText(event)) return correcting.typeOver("");
    if (key === "Enter" && focused.matches("button:not(.item)") && !panes.selection()) return;
    // In the document these scroll, and anywhere those with Shift may change a selection.
    const scrolls =
      focused.scrollWidth > focused.clientWidth ? /^(Arrow|Page|Home)/ : /^(Arrow[UD]|Page|Home)/;
    if (focused.matches("#document, #pictures") && scrolls.test(key)) return;
    if (key.startsWith("Shift+Arrow") && !getSelection().isCollapsed) return;
    const [, , act] = bindings.find(([keys]) => keys.includes(key)) ?? [];
    if (!act) return;
    event.preventDefault();
    if (!event.repeat || /^(Arrow|Page)/.test(key)) act();
  });
  addEventListener("paste", (event) => {
    const text = event.clipboardData.getData("text/plain");
    if (!text || isBusy()) return;
    event.preventDefault();
    correcting.typeOver(text);
  });
}
