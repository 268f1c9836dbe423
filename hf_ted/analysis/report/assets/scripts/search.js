// Search by whole words. It ignores case, accents, the shape of quotation marks and dashes, and kinds of white space.

const PLAIN_LETTERS = { ß: "ss", ø: "o", ł: "l", đ: "d", ı: "i", æ: "ae", œ: "oe", ς: "σ" };
// Beside other words, these count only as part of the whole phrase.
const SMALL_WORDS = new Set("a am an and are at be do for i in is it me my of on or the to was we you".split(" "));
// A letter or digit of a script that puts spaces between its words.
const IN_A_WORD = /(?![\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\ud7ff])[\p{L}\p{N}\p{M}]/u;

const folded = (text) =>
  text
    .replace(/[‘’‚‛ʼ´`′]/g, "'")
    .replace(/[“”„‟«»″]/g, '"')
    .normalize("NFKD")
    .toLowerCase()
    .replace(/[\u0300-\u036f\u00ad\u200b]/g, "")
    .replace(/[‐-―−]/g, "-")
    .replace(/[ßøłđıæœς]/g, (letter) => PLAIN_LETTERS[letter])
    .normalize("NFC")
    .replace(/[\s_]+/g, " ");

// Quotation marks keep a phrase together, and so does the underscore in a signal's name.
function queryOf(typed) {
  const pieces = typed.replace(/[“”„‟«»″]/g, '"').match(/"[^"]+"|[^\s"]+/g) ?? [];
  const all = pieces.map((piece) => folded(piece).replaceAll('"', "").trim()).filter(Boolean);
  const words = all.map((term) => term.replace(/(?<=[\p{L}\p{N}])[.,;:!?]+$/u, ""));
  const telling = words.filter((term) => !SMALL_WORDS.has(term));
  return { phrase: all.join(" "), terms: telling.length ? telling : words, wholeWords: true };
}

function* placesOf(term, plain, { wholeWords }) {
  const joins = (at) => IN_A_WORD.test(plain.charAt(at - 1)) && IN_A_WORD.test(plain.charAt(at));
  for (let at = plain.indexOf(term); at >= 0; at = plain.indexOf(term, at + 1)) {
    if (!joins(at) && !(wholeWords && joins(at + term.length))) yield at;
  }
}
const holds = (plain, term, query) => !placesOf(term, plain, query).next().done;

// The share of the terms that a text holds, or 2 for the whole phrase.
function closeness(plain, query) {
  const share = query.terms.filter((term) => holds(plain, term, query)).length / query.terms.length;
  return share === 1 && holds(plain, query.phrase, query) ? 2 : share;
}

// How well an entry matches, and in which turn: null unless it holds every term.
function matchOf(entry, query) {
  entry.plainTurns ??= (entry.turns ?? []).map((turn) =>
    [turn.text, turn.speaker ?? "", ...(turn.tools ?? []).map((call) => call.name), ...(turn.signals ?? [])]
      .map(folded)
      .join("\n"),
  );
  entry.plainFacts ??= [entry.id, entry.reason, entry.quote, ...entry.cells, ...entry.classes]
    .concat(
      topicFields.map((field) => field.of(entry)),
      entry.signals.map((i) => settings.signals[i].name),
    )
    .map((value) => folded(String(value ?? "")))
    .join("\n");
  const texts = [...entry.plainTurns, entry.plainFacts];
  if (!query.terms.every((term) => texts.some((plain) => holds(plain, term, query)))) return null;
  const scores = texts.map((plain) => closeness(plain, query));
  const inTurns = Math.max(0, ...scores.slice(0, -1));
  return { score: Math.max(inTurns, scores.at(-1)), turn: inTurns ? scores.indexOf(inTurns) + 1 : null };
}

// While a word is still being typed it is whole nowhere, so the starts of words are tried next.
function searchFor(typed) {
  const query = queryOf(typed);
  if (!query.terms.length) return null;
  const found = () => new Map(entries.map((entry) => [entry, matchOf(entry, query)]).filter(([, match]) => match));
  query.matches = found();
  if (!query.matches.size) {
    query.wholeWords = false;
    query.matches = found();
  }
  return query;
}

// The text as it was written, with <mark> around the phrase, or else around each term.
function highlighted(text) {
  const query = shown.query;
  if (!query) return [text];
  // Folding changes lengths, so each folded character remembers the piece of the text that it came from.
  const pieces = text.match(/[\s_]+|[^]\p{M}*/gu) ?? [];
  const parts = pieces.map(folded);
  const origins = parts.flatMap((part, piece) => Array(part.length).fill(piece));
  const plain = parts.join("");
  const marked = Array(pieces.length).fill(false);
  for (const term of holds(plain, query.phrase, query) ? [query.phrase] : query.terms) {
    for (const at of placesOf(term, plain, query)) marked.fill(true, origins[at], origins[at + term.length - 1] + 1);
  }
  const runs = [];
  pieces.forEach((piece, i) => {
    if (marked[i] === marked[i - 1]) runs.at(-1).text += piece;
    else runs.push({ text: piece, marked: marked[i] });
  });
  return runs.map((run) => (run.marked ? html("mark", {}, run.text) : run.text));
}
