// Panes in which a document with pages can be seen as its pictures or as its text.

class PicturedPanes extends Panes {
  constructor(pictures, onChange) {
    super(onChange);
    this.pictures = new PictureView(byId("pictures"), pictures, onChange);
    // The text of a scan is a guess, and that of any other page is exact.
    this.prefersPictures = { scan: true, digital: false };
    this.setSheets([]);

    this.pictures.root.addEventListener("click", (event) =>
      this.onDocumentClick(event, () => this.pictures.pointersAt(event)),
    );
    // The first click of a double click went to the mark, but the word is for the chosen field.
    this.pictures.root.addEventListener("dblclick", () => {
      if (this.selection()) this.activate(this.beforeClick, { inDocument: false });
    });
    byId("show-pictures").onclick = () => this.choose(true);
    byId("show-text").onclick = () => this.choose(false);
    byId("zoom-in").onclick = () => this.zoomTo(this.pictures.zoomAfter(1));
    byId("zoom-out").onclick = () => this.zoomTo(this.pictures.zoomAfter(-1));
    byId("zoom-fit").onclick = () => this.zoomTo(1);
  }

  setSheets(sheets) {
    if (sheets === this.sheets) return;
    this.sheets = sheets;
    this.hasPictures = sheets.some((sheet) => sheet.picture !== null);
    this.kind = sheets.some((sheet) => sheet.isScan) ? "scan" : "digital";
    byId("record").classList.toggle("pictured", this.hasPictures);
    byId("views").hidden = !this.hasPictures;
    this.turnTo(this.prefersPictures[this.kind]);
  }

  show(text, rows) {
    this.placed = this.spansOf(rows);
    this.pictures.show(this.sheets, this.placed);
    super.show(text, rows);
  }

  activate(pointer, { inDocument = true, ...others } = {}) {
    const isMarked = this.pictures.activate(pointer);
    // Evidence in the body of a mail, or on a page that was left out, is in the text alone.
    if (inDocument && this.placed.some((each) => each.pointer === pointer))
      this.turnTo(isMarked && this.prefersPictures[this.kind]);
    super.activate(pointer, { inDocument, ...others });
    if (inDocument) this.pictures.revealActive();
    // In a window that is too small for all of the page, the panes have first claim.
    if (inDocument) byId("panes").scrollIntoView({ block: "nearest" });
  }

  choose(pictures) {
    this.turnTo((this.prefersPictures[this.kind] = pictures));
    this.pictures.revealActive();
    this.document.activate(this.active, { scroll: true });
    this.onActivate();
  }

  turnTo(pictures) {
    const [from, to] = [this.document.root, this.pictures.root];
    const hadFocus = [from, to].includes(document.activeElement);
    this.showsPictures = pictures && this.hasPictures;
    from.hidden = this.showsPictures;
    to.hidden = byId("zoom").hidden = !this.showsPictures;
    byId("show-pictures").ariaPressed = String(this.showsPictures);
    byId("show-text").ariaPressed = String(!this.showsPictures);
    if (hadFocus) (this.showsPictures ? to : from).focus({ preventScroll: true });
  }

  zoomTo(zoom) {
    if (!zoom || !this.showsPictures) return;
    this.pictures.zoomTo(zoom);
    byId("zoom-fit").textContent = `${100 * zoom}%`;
    this.onActivate();
  }

  selection() {
    if (!this.showsPictures) return super.selection();
    if (!this.pictures.selected) return null;
    const [start, end] = this.pictures.selected.map((at) => this.document.offsets.toUnits(at));
    return { start, end };
  }

  /** Of the selection, and of the pane that it is in. */
  get selectionRects() {
    return this.showsPictures
      ? [this.pictures.selectionRect, this.pictures.root.getBoundingClientRect()]
      : [getSelection().getRangeAt(0), this.document.root].map((it) => it.getBoundingClientRect());
  }

  clearSelection() {
    getSelection().removeAllRanges();
    this.pictures.select(null);
  }
}
