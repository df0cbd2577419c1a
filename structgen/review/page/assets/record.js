// One record: what the model gave, and what the reviewer has made of it.

class ReviewRecord {
  constructor(data, rules, store) {
    Object.assign(this, data, { rules, store });
    this.fields = new Map(data.fields);
    this.name = data.id === "null" ? (data.source ?? "no id") : plainText(parseJson(data.id));
    const root = containerOptions(rules.root);
    this.original = this.isAnswered
      ? parseJson(data.value)
      : blankOf(root.length ? root : rules.root);
    this.places = this.isAnswered ? placesOf(this.original) : [];
    this.confidence = lowestConfidence([...this.fields.values()]);
    this.doubts = [...new Set(data.fields.map(([, { doubt }]) => doubt).filter(Boolean))];
    for (const earlier of data.earlierKeys) store.move(earlier, this.key);
  }

  /** The stored correction, or null. */
  get correction() {
    const stored = this.store.read(this.key);
    if (stored !== this.stored) {
      this.stored = stored;
      this.parsed = stored === null ? null : readCorrection(stored);
      this.found = this.placedPicks = null;
    }
    return this.parsed;
  }

  get current() {
    return this.correction ? this.correction.value : this.original;
  }

  get problems() {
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

  get state() {
    if (!this.correction) return "open";
    if (this.obstacle) return "held";
    return this.isAsGiven(this.current) ? "confirmed" : "corrected";
  }

  isAsGiven(value) {
    return this.isAnswered && writeJson(value) === writeJson(this.original);
  }

  save(value, pick = null) {
    const picks = [...this.picks, ...(pick ? [pick] : [])];
    const standing = new Set(placesOf(value).map((place) => pickKey(place.field, place.value)));
    const item = {
      value: writeJson(value),
      text: this.textDigest,
      answer: this.answerDigest,
      picks: picks.filter(([key]) => standing.has(key)),
      isOfOriginal: this.isOriginal,
    };
    this.store.write(this.key, JSON.stringify(item));
  }

  /** The spans of selected values, by `pickKey`. */
  get picks() {
    const { correction, text, rules } = this;
    if (!correction || this.isStale) return new Map();
    this.placedPicks ??= this.isOfAnotherText
      ? picksFoundAgain(correction, text, rules)
      : correction.picks;
    return new Map(this.placedPicks);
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
    return Boolean(correction) && correction.answer !== answerDigest && !this.isAsGiven(current);
  }

  contains(lowered) {
    this.haystack ??= [this.name, this.source, this.error, this.text].join("\n").toLowerCase();
    if (this.haystack.includes(lowered)) return true;
    const places = this.correction ? placesOf(this.current) : this.places;
    return places.some(
      ({ value }) =>
        !isContainer(value) && !isEmpty(value) && plainText(value).toLowerCase().includes(lowered),
    );
  }

  toLabelledRow() {
    return writeJson(
      new Map([
        ["id", parseJson(this.id)],
        ["text", this.text],
        ["expected", this.current],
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
    const { value, text, answer, picks, isOfOriginal } = JSON.parse(stored);
    return { value: readJson(value), text, answer, picks: [...new Map(picks)], isOfOriginal };
  } catch {
    return null;
  }
}
