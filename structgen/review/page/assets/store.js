// Corrections in localStorage. Each record has an item of its own, which is read afresh for every
// use, so two tabs never write over each other's records.
//
// An item is `{value, text, answer, picks, isOfOriginal, isIrrelevant, origin}`: the value as JSON
// text; the digests of the text and of the model's answer that were reviewed; the places of the
// values that were selected; whether that text was the extracted document's; whether it is marked
// as not relevant; and `{outline, digest, place}`, the schema and the record that it was made for.
// Early items end at `picks`. A key with a colon holds something other than a correction.

const STORE_PREFIX = "structgen:review:1:";

class Store {
  constructor(onOutsideChange) {
    this.unsaved = new Map();
    this.isAvailable = unlessRefused(() => localStorage.length) !== undefined;
    addEventListener("storage", onOutsideChange);
  }

  /** The item as text, or null. */
  read(key) {
    if (this.unsaved.has(key)) return this.unsaved.get(key);
    return this.isAvailable ? localStorage.getItem(STORE_PREFIX + key) : null;
  }

  write(key, item) {
    this.unsaved.delete(key);
    if (!this.save(key, item)) return void this.unsaved.set(key, item);
    // There may be room again for what did not fit.
    for (const each of this.unsaved) {
      if (!this.save(...each)) break;
      this.unsaved.delete(each[0]);
    }
  }

  /** Those of corrections. */
  get keys() {
    const all = this.isAvailable ? Object.keys(localStorage) : [];
    return all
      .flatMap((key) => key.split(STORE_PREFIX).slice(1))
      .filter((key) => !key.includes(":"));
  }

  /** Moves an item to another key, unless that key has one already. */
  move(from, to) {
    const item = this.read(from);
    if (item !== null && this.read(to) === null && this.save(to, item)) this.save(from, null);
  }

  save(key, item) {
    return unlessRefused(() => {
      if (item === null) localStorage.removeItem(STORE_PREFIX + key);
      else localStorage.setItem(STORE_PREFIX + key, item);
      return true;
    });
  }

  get warning() {
    if (this.isAvailable && !this.unsaved.size) return null;
    const cause = this.isAvailable
      ? "This browser's storage is full"
      : "This browser gives the page no storage";
    return `${cause}, so new corrections will not survive a reload. Export them before you leave.`;
  }
}
