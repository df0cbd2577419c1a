// Starting the page: its buttons, its keys, and the first record.

function start(data) {
  byId("title").textContent = data.title;
  byId("schema-name").textContent = data.schema.name;
  byId("validators").hidden = byId("table-validators").hidden = !data.schema.mayRefuse;
  startTheme(byId("theme"));

  const review = new Review(data);
  const { steps } = review;
  const buttons = {
    undo: () => review.revert(steps.done, steps.undone),
    redo: () => review.revert(steps.undone, steps.done),
    reset: () => review.reset(),
    "bring-back": () => review.bringBack(),
    irrelevant: () => review.toggleRelevance(),
    confirm: () => review.confirm(),
    export: () => review.export(),
    table: () => byId("table-dialog").showModal(),
    "table-csv": () => review.exportTable("csv"),
    "table-xlsx": () => review.exportTable("xlsx"),
    import: () => byId("import-file").click(),
    dismiss: () => (byId("message").hidden = true),
  };
  for (const [id, act] of Object.entries(buttons)) byId(id).onclick = act;
  byId("import-file").onchange = async ({ target }) => {
    if (target.files.length) await review.import(target.files[0]);
    target.value = ""; // so that the same file can be chosen again
  };
  addEventListener("beforeunload", (event) => {
    if (review.store.unsaved.size && !review.isExported) event.preventDefault();
  });
  startKeys(review);
  startClicks();
  const outdated = review.records.filter((record) => record.offered).length;
  if (outdated) {
    const text = `${counted(outdated, "record")} had another text or schema when last reviewed. Those corrections are not applied.`;
    review.tell(text, true, "review outdated");
  }
  review.filter(location.hash.slice(1));
}
