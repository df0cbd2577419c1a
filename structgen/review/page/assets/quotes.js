// Where a quote may begin and end: between the chunks of schemas/quoting.py.

const SPACE = /[\p{White_Space}\x1c-\x1f]/u;
const JOINS_CLUSTER = /^[\p{Grapheme_Extend}\p{M}\p{Emoji_Modifier}\u200d\u0e33\u0eb3]/u;
const PREFIX = /[\u05d1\u05d4\u05d5\u05db\u05dc\u05de\u05e9\u0628\u0641\u0643\u0644\u0648]/;
const LONGEST_CLUSTER = 64;

class Quotes {
  constructor(unspaced) {
    const ranges = unspaced.map((ends) =>
      ends.map((code) => `\\u{${code.toString(16)}}`).join("-"),
    );
    const letter = `(?![${ranges.join("")}])[\\p{L}\\p{N}]`;
    const word = `${letter}(?:${letter}|[\\p{M}\\u200c\\u200d])*`;
    const flag = "\\p{Regional_Indicator}{1,2}\\p{M}*";
    const prefix = `${PREFIX.source}\\p{M}*(?=(?:${letter}\\p{M}*){2})`;
    this.chunk = new RegExp(`${prefix}|${word}|${SPACE.source}|\\p{Cs}|${flag}`, "uy");
  }

  chunkEnd(text, start) {
    this.chunk.lastIndex = start;
    if (this.chunk.test(text)) return this.chunk.lastIndex;
    const piece = text.slice(start, start + LONGEST_CLUSTER);
    let [cluster] = piece;
    if (JOINS_CLUSTER.test(piece.slice(cluster.length))) {
      cluster = new Intl.Segmenter().segment(piece).containing(0).segment;
    }
    return start + cluster.length + /^\p{M}*/u.exec(piece.slice(cluster.length))[0].length;
  }

  /** The chunk that holds the unit `at`. `known` is an edge at or before it. */
  chunkAt(text, at, known = 0) {
    let start = at;
    while (start > known && !SPACE.test(text[start - 1])) start--;
    for (let end; ; start = end) {
      if ((end = this.chunkEnd(text, start)) > at) return { start, end };
    }
  }

  /** A range widened to whole words. */
  widened(text, { start, end }) {
    return { start: this.chunkAt(text, start).start, end: this.chunkAt(text, end - 1).end };
  }

  /** Each range in which the quote stands as whole words. */
  *placesOf(text, quote) {
    if (!quote || SPACE.test(quote[0]) || SPACE.test(quote.at(-1))) return;
    for (let from = 0, start; (start = text.indexOf(quote, from)) >= 0;) {
      const [first, end] = [this.chunkAt(text, start, from), start + quote.length];
      if (first.start === start && this.chunkAt(text, end - 1, start).end === end)
        yield { start, end };
      from = first.end;
    }
  }

  standsIn(text, quote) {
    return !this.placesOf(text, quote).next().done;
  }
}
