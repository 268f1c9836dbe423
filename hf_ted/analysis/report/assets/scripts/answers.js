// The reader's answers. Their record is corrections.jsonl, in the native form. Between downloads the browser keeps
// drafts, which hold no one's words.
//
// A sheet is the answers to one conversation: {id, said, turns, ratings, time}. `turns` has {label, signals} or null
// for an answer that was taken back. `time` is when it was in a file, or null if it is in none yet. A sheet from a
// file also has its `record`, and the `line` that it was read from.

const DRAFT = "hf-ted answers 2 ";
const LOADED = `hf-ted loaded ${location.pathname}`;
const OF_LABELS = new Set(["split", "label", "labels", "labelled_by", "signals", "criteria", ...settings.ratings]);
const conversations = new Map(
  readable.map((entry) => [entry, { id: hashOf(entry.id), said: entry.turns.map((turn) => saying(turn.text)) }]),
);
const answers = { loaded: [], fromFile: new Map(), drafts: new Map(), elsewhere: [], canKeep: true };

const isNewer = (a, b) => a.time === null || (b.time !== null && a.time >= b.time);
const draftKey = ({ id, said }) => DRAFT + hashOf([id, ...said.map(({ hash }) => hash)].join());

// Storage may be switched off or full. The answers then last as long as the page, which says so.
function stored(action) {
  try {
    return action();
  } catch {
    answers.canKeep = false;
  }
}

function sheetOf(record, time, line) {
  const turns = record.turns.map(({ label, signals }) =>
    (label ?? signals ?? null) === null ? undefined : { label, signals },
  );
  const said = record.turns.map((turn) => saying(turn.text));
  return { id: hashOf(String(record.id)), said, turns, ratings: record.ratings ?? {}, time, record, line };
}

// The answers of both, the newer's first, on the turns of `onto`.
function combined(onto, ...sheets) {
  const whole = { id: onto.id, said: onto.said, turns: [], ratings: {}, time: 0 };
  const [first, second] = sheets.filter(Boolean);
  for (const sheet of second && !isNewer(second, first) ? [second, first] : [first, second].filter(Boolean)) {
    alignment(onto.said, sheet.said).forEach((from, i) => {
      if (sheet.turns[from] !== undefined) whole.turns[i] = sheet.turns[from];
    });
    whole.ratings = { ...whole.ratings, ...sheet.ratings };
    whole.time = sheet.time;
  }
  return whole;
}

function sheetsOf(entry) {
  const conversation = conversations.get(entry);
  return [answers.fromFile.get(conversation), answers.drafts.get(conversation)].filter(Boolean);
}
const answersTo = (entry) => combined(conversations.get(entry), ...sheetsOf(entry));
const hasAnswers = ({ turns, ratings }) =>
  [...turns, ...Object.values(ratings)].some((each) => (each ?? null) !== null);
const isAnswered = (entry) => conversations.has(entry) && sheetsOf(entry).length > 0 && hasAnswers(answersTo(entry));
// How many turns the conversation had when it was last answered.
const turnsAnswered = (entry) => Math.max(0, ...sheetsOf(entry).map(({ said }) => said.length));

function keepDraft({ id, said, turns, ratings, time }) {
  const given = Object.fromEntries(Object.entries(turns).filter(([, answer]) => answer !== undefined));
  const draft = { id, said: said.map(({ hash, length }) => ({ hash, length })), turns: given, ratings, time };
  stored(() => localStorage.setItem(draftKey(draft), JSON.stringify(draft)));
}

function changeAnswers(entry, change) {
  const conversation = conversations.get(entry);
  const [before, sheet] = [answers.drafts.get(conversation), { ...answersTo(entry), time: null }];
  change(sheet);
  if (before?.said.length <= sheet.said.length) stored(() => localStorage.removeItem(draftKey(before)));
  answers.drafts.set(conversation, sheet);
  keepDraft(sheet);
  drawAnswers();
}

// Format 1 was {turns: {number: answer}, ratings: [[criterion, score]]}, under a digest of the id and the turns.
// It stays where it is, for the reports that were made with it.
function migrateDrafts() {
  for (const [entry, { id, said }] of conversations) {
    entry.turns.forEach(({ first_key }, last) => {
      const [text, mark] = [localStorage.getItem(`hf-ted ${first_key}`), `hf-ted migrated ${first_key}`];
      if (!text || text === localStorage.getItem(mark)) return;
      const old = JSON.parse(text);
      const sheet = { id, said: said.slice(0, last + 1), turns: [], time: null };
      for (const [turn, answer] of Object.entries(old.turns)) sheet.turns[turn - 1] = answer;
      sheet.ratings = Object.fromEntries(old.ratings.map(([name, score]) => [name, [score]]));
      const draft = JSON.parse(localStorage.getItem(draftKey(sheet)));
      keepDraft(combined(sheet, draft, sheet));
      if (answers.canKeep) localStorage.setItem(mark, text);
    });
  }
}

function readDrafts() {
  const drafts = stored(() => {
    migrateDrafts();
    const keys = Object.keys(localStorage).filter((key) => key.startsWith(DRAFT));
    return keys.map((key) => JSON.parse(localStorage.getItem(key)));
  });
  if (!drafts) return;
  for (const draft of drafts) draft.turns = Object.assign([], draft.turns);
  answers.drafts = pairUp(drafts, [...conversations.values()]);
  const here = new Set(answers.drafts.values());
  answers.elsewhere = drafts.filter((draft) => !here.has(draft) && hasAnswers(draft));
}

// A turn that the reader has not answered has neither `label` nor `signals`, and so is not trained on.
function withAnswers(record, sheet) {
  const ratings = Object.entries(sheet.ratings).filter(([, scores]) => scores !== null);
  return {
    ...record,
    turns: record.turns.map((turn, i) => ({ ...turn, label: undefined, signals: undefined, ...sheet.turns[i] })),
    ratings: ratings.length ? Object.fromEntries(ratings) : undefined,
  };
}

// The columns go with it, since redaction finds a customer's name by them. Those of earlier labels do not.
function recordOf(entry, length) {
  function meta(cells) {
    const kept = cells.filter(([name, cell]) => cell !== null && !OF_LABELS.has(name));
    return kept.length ? Object.fromEntries(kept) : undefined;
  }
  const turns = entry.turns.slice(0, length);
  const customers = turns.filter((turn) => turn.is_customer).map((turn) => turn.speaker ?? "BA"[turn.turn % 2]);
  const cells = settings.columns.map((name, i) => [name, entry.cells[i]]);
  return {
    id: entry.id,
    turns: turns.map((turn) => ({ speaker: turn.speaker ?? undefined, text: turn.text, meta: meta(turn.cells) })),
    customer: [...new Set(customers)],
    meta: meta(cells),
  };
}

// Two sheets of one conversation as one. The words are those of the longer, or else of the first.
function joined(first, second) {
  const longer = second.said.length > first.said.length ? second : first;
  const sheet = combined(longer, first, second);
  const record = withAnswers({ ...second.record, ...first.record, ...longer.record }, sheet);
  const isUnchanged = JSON.stringify(record) === JSON.stringify(withAnswers(first.record, first));
  return { ...sheet, record, line: isUnchanged ? first.line : undefined };
}

function textIn(bytes) {
  try {
    return new TextDecoder("utf-8", { fatal: true }).decode(bytes);
  } catch {
    throw new Error("It was saved in another encoding than UTF-8.");
  }
}

// Throws an Error for the reader, before anything has changed, unless every line is a conversation.
function sheetsIn(text, time) {
  const isTurn = (turn) => typeof turn?.text === "string" && Array.isArray(turn.signals ?? []);
  const sheets = text.split(/\r\n?|\n/).flatMap((line, i) => {
    if (!line.trim()) return [];
    let record;
    try {
      record = JSON.parse(line);
    } catch {
      throw new Error(`Line ${i + 1} is not a whole JSON record.`);
    }
    if (!Array.isArray(record?.turns) || !record.turns.every(isTurn) || typeof (record.ratings ?? {}) !== "object") {
      throw new Error(`Line ${i + 1} is not a conversation with “turns” that each have a “text”.`);
    }
    return [sheetOf(record, time, line)];
  });
  if (!sheets.length) throw new Error("It is empty.");
  return sheets;
}

function addToLoaded(sheets) {
  const pairs = pairUp(answers.loaded, sheets);
  const again = new Map([...pairs].map(([sheet, known]) => [known, joined(known, sheet)]));
  answers.loaded = [
    ...answers.loaded.map((known) => again.get(known) ?? known),
    ...sheets.filter((each) => !pairs.has(each)),
  ];
  answers.fromFile = pairUp(answers.loaded, [...conversations.values()]);
}

// The tab keeps a loaded file through a reload. Its drafts tell a later report that a file is missing.
function loadFile(text, time) {
  const sheets = sheetsIn(text, time);
  addToLoaded(sheets);
  const files = stored(() => JSON.parse(sessionStorage.getItem(LOADED))) ?? [];
  stored(() =>
    sessionStorage.setItem(LOADED, JSON.stringify([...files.filter((file) => file.text !== text), { text, time }])),
  );
  const known = new Set(stored(() => Object.keys(localStorage)));
  const drafted = new Set([...answers.fromFile].filter(([each]) => answers.drafts.has(each)).map(([, sheet]) => sheet));
  answers.loaded.filter((sheet) => !drafted.has(sheet) && !known.has(draftKey(sheet))).forEach(keepDraft);
  return sheets.length;
}

function openAnswers() {
  const given = JSON.parse(byId("loaded").textContent);
  const files = stored(() => JSON.parse(sessionStorage.getItem(LOADED))) ?? [];
  for (const { text, time } of [...(given ? [given] : []), ...files]) addToLoaded(sheetsIn(text, time));
  readDrafts();
}

// All that was loaded, with the changes made here, and then the conversations that are newly answered.
function allRecords() {
  const changed = new Map();
  const added = [];
  for (const [entry, conversation] of conversations) {
    const [draft, known] = [answers.drafts.get(conversation), answers.fromFile.get(conversation)];
    if (!draft) continue;
    // A rating is of the turns that were there when it was given.
    const length = alignment(conversation.said, draft.said).length;
    const sheet = combined({ ...conversation, said: conversation.said.slice(0, length) }, draft);
    sheet.record = withAnswers(recordOf(entry, length), sheet);
    if (known) changed.set(known, joined(known, sheet));
    else if (hasAnswers(sheet)) added.push(sheet);
  }
  return [...answers.loaded.map((sheet) => changed.get(sheet) ?? sheet), ...added];
}

function downloadAnswers() {
  const lines = allRecords().map(({ line, record }) => `${line ?? JSON.stringify(record)}\n`);
  const address = URL.createObjectURL(new Blob(lines, { type: "application/jsonl" }));
  html("a", { href: address, download: "corrections.jsonl" }).click();
  setTimeout(() => URL.revokeObjectURL(address), 60_000);
  for (const draft of answers.drafts.values()) {
    draft.time ??= Date.now();
    keepDraft(draft);
  }
  drawAnswers();
}
