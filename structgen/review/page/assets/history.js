// Undo and redo. They are kept in the tab's own storage, and so outlast a reload.
//
// A step is a list of `[key, item]`: the records that it changed, and what each had before.

const STEPS_KEPT = 100;

class Steps {
  constructor(records) {
    this.records = new Map(records.map((record) => [record.key, record]));
    this.key = `structgen:review:steps:${location.pathname}`;
    const kept = JSON.parse(unlessRefused(() => sessionStorage.getItem(this.key)) ?? "[[], []]");
    const isOfThisPage = (step) => step.every(([key]) => this.records.has(key));
    [this.done, this.undone] = kept.map((steps) => steps.filter(isOfThisPage));
  }

  /** Runs `act`, which changes some of `records`, as one step. */
  take(records, act) {
    const before = records.map((record) => [record.key, record.item]);
    act();
    const step = before.filter(([key, item]) => this.records.get(key).item !== item);
    if (!step.length) return;
    this.done.push(step);
    this.undone = [];
    this.keep();
  }

  /** Takes back the last step of one list, and adds it to the other. Returns its records. */
  revert(from, to) {
    const step = from.pop().map(([key, item]) => [this.records.get(key), item]);
    to.push(step.map(([record]) => [record.key, record.item]));
    for (const [record, item] of step) record.item = item;
    this.keep();
    return step.map(([record]) => record);
  }

  keep() {
    const latest = [this.done, this.undone].map((steps) => steps.slice(-STEPS_KEPT));
    unlessRefused(() => {
      // If they do not fit, older ones must not stay and be taken for the latest.
      sessionStorage.removeItem(this.key);
      sessionStorage.setItem(this.key, JSON.stringify(latest));
    });
  }
}
