// Matching the regular languages of `rules.py`. It follows sets of positions and never
// backtracks, and it gives up after a bounded effort, so no pattern can freeze the page.

const MOST_STEPS = 5_000_000;

class TooMuchWork extends Error {}

const inRanges = (ranges, code) =>
  ranges[countWhile(ranges, ([, high]) => high < code)]?.[0] <= code;

/** Whether the pattern at `position` matches all of `text`. Throws TooMuchWork. */
function matchesPattern(patterns, position, text) {
  const codes = Array.from(text, (character) => character.codePointAt(0));
  let steps = 0;
  const spend = (count) => {
    if ((steps += count) > MOST_STEPS) throw new TooMuchWork();
  };

  /** Where a match can end, if it begins at one of `starts`. */
  const ends = (position, starts) => {
    if (!starts.length) return starts;
    spend(starts.length);
    const [kind, inner, least, most] = patterns[position];
    switch (kind) {
      case "chars":
        return starts.filter((at) => inRanges(inner, codes[at])).map((at) => at + 1);
      case "concat":
        return inner.reduce((reached, part) => ends(part, reached), starts);
      case "either":
        return [...new Set(inner.flatMap((option) => ends(option, starts)))];
      case "repeat":
        return repeated(inner, least, most ?? Infinity, starts);
      case "both":
        return fromEach(starts, (at) => inner.map((part) => ends(part, [at])).reduce(common));
      case "not":
        return fromEach(starts, (at) => {
          spend(codes.length - at);
          const taken = new Set(ends(inner, [at]));
          const later = Array.from({ length: codes.length - at + 1 }, (_, index) => at + index);
          return later.filter((end) => !taken.has(end));
        });
    }
  };
  const fromEach = (starts, find) => [...new Set(starts.flatMap(find))];
  const common = (some, others) => some.filter(Set.prototype.has, new Set(others));

  const repeated = (part, least, most, starts) => {
    let fresh = starts;
    for (let count = 0; count < least && fresh.length; count++) fresh = ends(part, fresh);
    // Reaching a position again, after more repeats, opens nothing new.
    const reached = new Set(fresh);
    for (let count = least; count < most && fresh.length; count++) {
      fresh = ends(part, fresh).filter((at) => !reached.has(at));
      for (const at of fresh) reached.add(at);
    }
    return [...reached];
  };

  return ends(position, [0]).includes(codes.length);
}
