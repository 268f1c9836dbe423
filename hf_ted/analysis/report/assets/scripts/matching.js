// Finding one conversation in two places by what was said: ids change, tickets grow, and redaction replaces details.
// A conversation is {id, said}. Each thing said has a `hash` and a `length`, and its `words` where they are known.

const PLACEHOLDER = /\[[a-z]+(?: [a-z]+)?\]/;
// Without the same id, a shared beginning of fewer characters is no sign of the same conversation.
const LEAST_SHARED = 20;
// No detail that redaction replaces is longer.
const LONGEST_DETAIL = 100;

// Two 32-bit FNV-1a sums with different multipliers.
function hashOf(text) {
  let [first, second] = [0x811c9dc5, 0x811c9dc5];
  for (let i = 0; i < text.length; i++) {
    first = Math.imul(first ^ text.charCodeAt(i), 0x01000193);
    second = Math.imul(second ^ text.charCodeAt(i), 0x5bd1e995);
  }
  return `${(first >>> 0).toString(36)}.${(second >>> 0).toString(36)}`;
}

function saying(text) {
  const words = text.normalize("NFC").replace(/\s+/g, " ").trim();
  const pieces = PLACEHOLDER.test(words) ? words.split(PLACEHOLDER) : null;
  return { words, pieces, hash: hashOf(words), length: words.length };
}

// Whether `words` could have been redacted to these pieces, with a detail between each two.
function fills(pieces, words) {
  if (!pieces || words === undefined || !words.startsWith(pieces[0])) return false;
  const last = words.length - pieces.at(-1).length;
  let at = pieces[0].length;
  for (const piece of pieces.slice(1, -1)) {
    const next = words.indexOf(piece, at + 1);
    if (next < 0 || next - at > LONGEST_DETAIL) return false;
    at = next + piece.length;
  }
  return last > at && last - at <= LONGEST_DETAIL && words.endsWith(pieces.at(-1));
}

const isSame = (a, b) => a.hash === b.hash || fills(a.pieces, b.words) || fills(b.pieces, a.words);

// Where each turn of the shorter stands in the longer, or null if one is not there.
function placesIn(longer, shorter) {
  const places = [];
  for (let at = 0; places.length < shorter.length && at < longer.length; at++) {
    if (isSame(shorter[places.length], longer[at])) places.push(at);
  }
  return places.length === shorter.length ? places : null;
}

// For each turn of `to`, its place in `from`, or undefined. The two are known to be one conversation.
function alignment(to, from) {
  if (to.length <= from.length) return placesIn(from, to) ?? [];
  const places = [];
  placesIn(to, from)?.forEach((at, i) => (places[at] = i));
  return places;
}

// The surest way in which they are one conversation, from 0, or -1. Under 3 they have the same turns or the same id.
function likeness(earlier, later) {
  const [shorter, longer] = earlier.said.length <= later.said.length ? [earlier, later] : [later, earlier];
  const isWhole = shorter.said.length === longer.said.length;
  if (earlier.id === later.id) {
    return (isWhole || shorter.said.length) && placesIn(longer.said, shorter.said) ? (isWhole ? 0 : 2) : -1;
  }
  if (shorter !== earlier || !shorter.said.every((each, i) => isSame(each, longer.said[i]))) return -1;
  if (isWhole && shorter.said.every((each, i) => each.hash === longer.said[i].hash)) return 1;
  const sure = (each, i) => (each.pieces ?? longer.said[i].pieces)?.join("").length ?? each.length;
  return shorter.said.reduce((sum, each, i) => sum + sure(each, i), 0) < LEAST_SHARED ? -1 : isWhole ? 3 : 4;
}

// A Map from conversations of `later` to theirs in `earlier`, one to one. A guess is taken only if it has no rival.
function pairUp(earlier, later) {
  const ways = [[], [], [], [], []];
  for (const a of earlier) for (const b of later) ways[likeness(a, b)]?.push([a, b]);
  const [pairs, taken] = [new Map(), new Set()];
  const isFree = ([a, b]) => !taken.has(a) && !pairs.has(b);
  ways.forEach((way, rank) => {
    const rivals = grouped(way.filter(isFree), (pair) => pair);
    for (const pair of way) {
      if (!isFree(pair) || (rank >= 3 && pair.some((side) => rivals.get(side).length > 1))) continue;
      pairs.set(pair[1], pair[0]);
      taken.add(pair[0]);
    }
  });
  return pairs;
}
