// The keyboard, and its help.

function startKeys(review) {
  const { panes, correcting } = review;
  const click = (id) => () => byId(id).click();
  const correct = (name) => () => correcting.run(name);
  // The keys, what they do, and a word for the footer.
  const forPictures = [
    [["p"], "Picture or text, for a PDF or a scan", () => panes.choose(!panes.showsPictures)],
    [["i"], "Zoom in", click("zoom-in")],
    [["o"], "Zoom out", click("zoom-out")],
  ];
  const always = [
    [["j", "ArrowDown"], "Next record", () => review.step(1), "next"],
    [["k", "ArrowUp"], "Previous record", () => review.step(-1), "previous"],
    [["l", "ArrowRight"], "Next field", () => panes.step(1), "field"],
    [["h", "ArrowLeft"], "Previous field", () => panes.step(-1)],
    [["e", "Enter"], "Edit the field; Enter keeps, Escape cancels", correct("edit"), "edit"],
    [["u"], "Use the text selected in the document", correct("use-selection"), "use selection"],
    [["n"], "Set the field to null", correct("set-null")],
    [["a"], "Add an item or a key", correct("add")],
    [["x", "Delete"], "Remove the item or the key", correct("remove")],
    [["c"], "Confirm the record and go on", click("confirm"), "confirm"],
    [["z"], "Undo", click("undo"), "undo"],
    [["/"], "Search", () => byId("search").select(), "search"],
    [["t"], "Light or dark", click("theme")],
    [["?"], "This help", click("help")],
  ];
  const bindings = [...always, ...forPictures];

  const arrows = { ArrowDown: "↓", ArrowUp: "↑", ArrowRight: "→", ArrowLeft: "←" };
  const cap = (key) => element("kbd", {}, arrows[key] ?? key);
  for (const [keys, meaning, , hint] of bindings) {
    byId("key-list").append(element("dt", {}, ...keys.map(cap)), element("dd", {}, meaning));
    if (hint) byId("key-hints").append(element("span", {}, cap(keys[0]), ` ${hint}`));
  }
  byId("help").onclick = () => byId("help-dialog").showModal();

  const overtyping = new Overtyping(correcting);
  addEventListener("keydown", (event) => {
    const { key, target } = event;
    if (event.isComposing || document.querySelector("dialog[open]")) return;
    if (target.matches("input, textarea, select")) {
      if (key === "Escape" || (target.id === "search" && ["Enter", "ArrowDown"].includes(key))) {
        event.preventDefault();
        target.blur();
      }
      return;
    }
    if (event.altKey || ((event.ctrlKey || event.metaKey) && (key !== "z" || event.shiftKey)))
      return;
    if (key === "Escape") return panes.clearSelection();
    if (key === "Enter" && target.matches("button:not(.item)")) return;
    if (key in arrows && (event.shiftKey || target.matches("#document, #pictures"))) return;
    // Among the fields, up and down move between fields.
    const turned = target.closest("#value") && { ArrowDown: "l", ArrowUp: "h" }[key];
    const usable = panes.hasPictures ? bindings : always;
    const [, , act] = usable.find(([keys]) => keys.includes(turned || key)) ?? [];
    if (overtyping.takes(event, act) || !act) return;
    event.preventDefault();
    // A key that is held down moves on, but must not confirm, remove or undo things unseen.
    if (!event.repeat || /^([jklh]|Arrow.*)$/.test(key)) act();
  });
}
