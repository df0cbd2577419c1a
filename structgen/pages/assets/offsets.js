// Spans count code points, and JavaScript counts UTF-16 units.

class Offsets {
  constructor(text) {
    this.pairs = [...text.matchAll(/[\u{10000}-\u{10ffff}]/gu)].map((found) => found.index);
  }

  toUnits(point) {
    return point + countWhile(this.pairs, (unit, earlier) => unit - earlier < point);
  }

  toPoints(unit) {
    return unit - countWhile(this.pairs, (start) => start < unit);
  }

  spanOf({ start, end }) {
    return [this.toPoints(start), this.toPoints(end)];
  }
}

/** Binary search: how many items pass `test`, given that those which pass come first. */
function countWhile(items, test) {
  let [low, high] = [0, items.length];
  while (low < high) {
    const middle = (low + high) >> 1;
    if (test(items[middle], middle)) low = middle + 1;
    else high = middle;
  }
  return low;
}
