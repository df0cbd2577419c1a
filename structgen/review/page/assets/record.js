// One record: what the model gave, and what the reviewer has made of it.

class ReviewRecord {
  constructor(data, { rules, store, outline }) {
    Object.assign(this, data, { rules, store });
    this.slot = this.key; // where its correction is stored; see recovery.js
    this.origin = { outline, digest: data.extractedDigest, place: `${data.id} ${data.source}` };
    this.asideKey = `aside:${outline}:${data.textDigest ?? data.key}`;
    this.fields = new Map(data.fields);
    this.name = data.id === "null" ? (data.source ?? "no id") : plainText(parseJson(data.id));
    const root = containerOptions(rules.root);
    this.original = this.isAnswered
      ? parseJson(data.value)
      : blankOf(root.length ? root : rules.root);
    this.givenPlaces = this.isAnswered ? placesOf(this.original) : [];
    this.confidence = lowestConfidence([...this.fields.values()]);
    this.doubts = [...new Set(data.fields.map(([, { doubt }]) => doubt).filter(Boolean))];
    for (const earlier of data.earlierKeys) store.move(earlier, this.key);
  }

  get statements() {
    return (this.read ??= new Statements(this.rules, this));
  }

  /** The correction as it is stored, or null. */
  get item() {
    return this.store.read(this.slot);
  }

  set item(item) {
    this.store.write(this.slot, item);
  }

  /** An item that Reset or an import has put aside, or one that may no longer fit the document. */
  get aside() {
    const item = this.store.read(this.asideKey) ?? (this.correction ? null : this.offered);
    return item === this.item ? null : item;
  }

  /** Replaces the item, and keeps the one that was there within reach. */
  supplant(item) {
    const earlier = this.item;
    this.item = item;
    if (earlier !== null || item === this.store.read(this.asideKey))
      this.store.write(this.asideKey, earlier);
  }

  get correction() {
    const stored = this.item;
    if (stored !== this.stored) {
      this.stored = stored;
      this.parsed = stored === null ? null : readCorrection(stored);
      this.found = this.placedPicks = this.correctedPlaces = null;
    }
    return this.parsed;
  }

  get current() {
    return this.correction ? this.correction.value : this.original;
  }

  get places() {
    if (!this.correction) return this.givenPlaces;
    return (this.correctedPlaces ??= this.isIrrelevant ? [] : placesOf(this.current));
  }

  get isIrrelevant() {
    return Boolean(this.correction?.isIrrelevant);
  }

  get problems() {
    if (this.isIrrelevant) return [];
    const value = this.current;
    return (this.found ??= this.rules.problems(this.rules.root, value, this.text));
  }

  /** Why a reviewed record cannot be exported; null if it can, or has not been reviewed. */
  get obstacle() {
    if (!this.correction) return null;
    if (!this.text) return "no text";
    if (this.problems.length) return "invalid";
    return this.isStale ? "text changed" : null;
  }

  /** The text that was extracted from is gone. The correction is no label, but fits the record. */
  get outlivesText() {
    if (!this.obstacle || !this.extractedDigest || this.isOriginal) return false;
    const { isOfOriginal, origin } = this.correction;
    if (this.text && !(isOfOriginal && origin?.digest === this.extractedDigest)) return false;
    return this.isIrrelevant || !this.rules.problems(this.rules.root, this.current).length;
  }

  get isExported() {
    return this.isSettled || this.outlivesText;
  }

  get state() {
    if (!this.correction) return "open";
    if (this.obstacle) return "held";
    if (this.isIrrelevant) return "not relevant";
    return this.isAsGiven(this.current) ? "confirmed" : "corrected";
  }

  /** Whether a review has replaced the extraction's status and doubts. */
  get isSettled() {
    return Boolean(this.correction) && !this.obstacle;
  }

  /** Whether a value is what the model left: its answer, its refused attempt, or a blank. */
  isUntouched(value) {
    return writeJson(value) === writeJson(this.original);
  }

  isAsGiven(value) {
    return this.isAnswered && this.isUntouched(value);
  }

  /** What is stored for a value. `marks` are keys of the item that differ from the usual. */
  itemFor(value, { pick, ...marks } = {}) {
    const picks = [...this.picks, ...(pick ? [pick] : [])];
    const standing = new Set(placesOf(value).map((place) => pickKey(place.field, place.value)));
    return JSON.stringify({
      value: writeJson(value),
      text: this.textDigest,
      answer: this.answerDigest,
      picks: picks.filter(([key]) => standing.has(key)),
      isOfOriginal: this.isOriginal,
      origin: this.origin,
      ...marks,
    });
  }

  /** The spans of selected values, by `pickKey`. */
  get picks() {
    const { correction } = this;
    if (!correction || this.isStale) return new Map();
    return (this.placedPicks ??= new Map(
      this.isOfAnotherText ? picksFoundAgain(correction, this.statements) : correction.picks,
    ));
  }

  /** Whether the text is that of the document which was extracted from, however it is read. */
  get isOriginal() {
    return this.isPlaced && this.sourceState !== "changed";
  }

  get isOfAnotherText() {
    return Boolean(this.correction?.text) && this.correction.text !== this.textDigest;
  }

  /** A correction outlives a new reading of its document, but not a change to it. */
  get isStale() {
    if (!this.isOfAnotherText) return false;
    return !(this.isOriginal && (this.correction.isOfOriginal ?? this.sourceState === "reread"));
  }

  get hasNewAnswer() {
    const { correction, answerDigest, current } = this;
    if (!correction || this.isIrrelevant) return false;
    return correction.answer !== answerDigest && !this.isAsGiven(current);
  }

  contains(lowered) {
    this.haystack ??= [this.name, this.source, this.error, this.text].join("\n").toLowerCase();
    if (this.haystack.includes(lowered)) return true;
    return this.places.some(
      ({ value }) =>
        !isContainer(value) && !isEmpty(value) && plainText(value).toLowerCase().includes(lowered),
    );
  }

  toLabelledRow() {
    return writeJson(
      new Map([
        ["id", parseJson(this.id)],
        this.outlivesText ? ["text_is_gone", true] : ["text", this.text],
        ["expected", this.isIrrelevant ? null : this.current],
        ...(this.isIrrelevant ? [["relevant", false]] : []),
        ["source", this.source],
        ["text_digest", this.extractedDigest],
      ]),
    );
  }
}

/** Null if none is known. A cut field is as doubtful as can be. */
function lowestConfidence(evidence) {
  const known = evidence
    .map((each) => each.confidence ?? (each.cut ? 0 : null))
    .filter((each) => each !== null);
  return known.length ? known.reduce((a, b) => Math.min(a, b)) : null;
}

/** Other pages share this storage, so an item that cannot be read counts as none. */
function readCorrection(stored) {
  try {
    const item = JSON.parse(stored);
    return { ...item, value: readJson(item.value), picks: [...new Map(item.picks)] };
  } catch {
    return null;
  }
}
