// The page's data, and the ways to filter, sort and group it.

const settings = JSON.parse(byId("settings").textContent);
// Every conversation has a short row for the charts. The first ranks are listed too, and have more.
const everything = JSON.parse(byId("rows").textContent).map((row, place) => ({
  place,
  ...Object.fromEntries(settings.rowKeys.map((key, i) => [key, row[i]])),
}));
const entries = JSON.parse(byId("entries").textContent).map((more, place) => Object.assign(everything[place], more));
const readable = entries.filter((entry) => entry.turns);
const listsAll = entries.length === everything.length;
const collator = new Intl.Collator(undefined, { numeric: true, sensitivity: "base" });

function toneOf(mood) {
  if (mood === null) return null;
  return mood <= -settings.noticeable ? "negative" : mood >= settings.noticeable ? "positive" : "neutral";
}
const isJudged = (entry) => entry.went_badly !== null;
const highestOf = ({ scale }) => Math.max(...scale);
const middleOf = (criterion) => (Math.min(...criterion.scale) + highestOf(criterion)) / 2;
const groupName = (value) => value || "(blank)";

const mondays = new Map();
function periodOf({ day }, unit) {
  if (day === null || unit === "day") return day;
  if (unit === "month") return day.slice(0, 7);
  if (!mondays.has(day)) {
    const date = new Date(day);
    date.setUTCDate(date.getUTCDate() - ((date.getUTCDay() + 6) % 7));
    mondays.set(day, date.toISOString().slice(0, 10));
  }
  return mondays.get(day);
}

const COURSES = {
  fell: { words: "the mood falls", test: (entry) => entry.fell },
  recovered: { words: "recovers from a low", test: (entry) => entry.recovered },
};
// A filter has a name such as "group 2", and a value. Filters of different names add up.
const FILTERS = {
  badly: () => ({ words: "went badly", test: (entry) => entry.went_badly }),
  unjudged: () => ({ words: "not judged", test: (entry) => !entry.read }),
  answered: () => ({ words: "answered by you", test: isAnswered }),
  mood: (tone) => ({ words: `ends ${tone}`, test: (entry) => toneOf(entry.mood_end) === tone }),
  course: (course) => COURSES[course],
  topic: (topic) => ({ words: `topic: ${settings.topics[topic].name}`, test: (entry) => entry.topic === topic }),
  period(value) {
    const [unit, name] = value.split(" ");
    return { words: unit === "week" ? `week of ${name}` : name, test: (entry) => periodOf(entry, unit) === name };
  },
  class: (label, i) => ({
    words: `${settings.classes[i].name}: ${spaced(label)}`,
    test: (entry) => entry.classes[i] === label,
  }),
  signal: (_, i) => ({
    words: spaced(settings.signals[i].name),
    test: (entry) => isJudged(entry) && entry.signals.includes(i),
  }),
  quality(_, i) {
    const middle = middleOf(settings.criteria[i]);
    const test = (entry) => isJudged(entry) && entry.quality[i] !== null && entry.quality[i] < middle;
    return { words: `${settings.criteria[i].name} under ${middle}`, test };
  },
  group(value, i) {
    const { column, values } = settings.breakdowns[i];
    return { words: `${column}: ${groupName(values[value])}`, test: (entry) => entry.groups[i].includes(value) };
  },
};

function filterOf(name, value) {
  const [kind, place] = name.split(" ");
  return { name, ...FILTERS[kind](value, Number(place)) };
}

// A field has a name, a value for each entry, and a way to say that value so that it explains itself.
const userFields = settings.columns.map((name, i) => ({
  name: settings.ratings.includes(name) ? `${name} rating` : name,
  of: (entry) => entry.cells[i],
  isRating: settings.ratings.includes(name),
}));
const qualityFields = settings.criteria.map((criterion, i) => ({
  name: `Estimated ${criterion.name}`,
  of: (entry) => entry.quality[i],
  say: (score) => `${score.toFixed(1)} of ${highestOf(criterion)}`,
}));
const classFields = settings.classes.map(({ name }, i) => ({
  name: `Estimated ${name}`,
  of: (entry) => entry.classes[i],
  say: spaced,
}));
const topicFields = settings.topics.length
  ? [{ name: "Topic found", of: (entry) => settings.topics[entry.topic]?.name ?? null }]
  : [];
const timeFields = settings.times.map((name, i) => ({ name, of: (entry) => entry.times[i], say: duration }));
const startField = { name: "Started", of: (entry) => entry.started, say: (time) => time.slice(0, 16) };
const said = (field, entry) => (field.say ?? String)(field.of(entry));

const SORTS = [
  { name: "Rank", of: (entry) => entry.rank, isInRow: true },
  startField,
  { name: "Turns", of: (entry) => entry.length },
  ...timeFields,
  { name: "Mood at the start", of: (entry) => entry.mood_start, say: signed },
  { name: "Mood at the end", of: (entry) => entry.mood_end, say: signed },
  {
    name: "Change in mood",
    of: (entry) => (entry.mood_end === null ? null : entry.mood_end - entry.mood_start),
    say: signed,
  },
  { name: "Id", of: (entry) => entry.id, isInRow: true },
  ...qualityFields,
  ...userFields,
];

// A grouping gives all the groups of an entry: a chat that was handed over is in those of both agents.
function byColumn(name, i) {
  const spellings = new Map();
  function firstSpelling(value) {
    const key = String(value).trim().toLowerCase();
    if (!spellings.has(key)) spellings.set(key, String(value).trim());
    return spellings.get(key);
  }
  const of = (entry) => [...new Set((entry.several[i] ?? [entry.cells[i] ?? ""]).map(firstSpelling))];
  return settings.ratings.includes(name) || settings.breakdowns.some(({ column }) => column === name)
    ? []
    : { name, of };
}
const GROUPINGS = [
  { name: "Nothing" },
  ...settings.breakdowns.map(({ column, values }, i) => ({
    name: column,
    of: (entry) => entry.groups[i].map((place) => values[place]),
  })),
  ...settings.columns.flatMap(byColumn),
  { name: "Mood at the end", of: (entry) => [toneOf(entry.mood_end) ?? ""] },
];

// Blanks come last in either direction. A CSV's numbers arrive as text, and still sort as numbers.
function sorted(list, field, descending) {
  const present = list.filter((entry) => field.of(entry) !== null);
  const numeric = present.every((entry) => Number.isFinite(Number(field.of(entry))));
  const compare = numeric ? (a, b) => a - b || collator.compare(a, b) : collator.compare;
  present.sort((a, b) => compare(field.of(a), field.of(b)) * (descending ? -1 : 1));
  return present.concat(list.filter((entry) => field.of(entry) === null));
}

// A Map from each key to its members, in the order in which the keys first come.
function grouped(list, keysOf) {
  const groups = new Map();
  for (const entry of list) {
    for (const key of keysOf(entry)) {
      if (!groups.has(key)) groups.set(key, []);
      groups.get(key).push(entry);
    }
  }
  return groups;
}

// How many went badly, with Wilson's 95% interval of the share.
function tallyOf(list = []) {
  const judged = list.filter(isJudged).length;
  const bad = list.filter((entry) => entry.went_badly).length;
  const [z, share] = [1.959964, bad / (judged || 1)];
  const spread = z * Math.sqrt(judged * share * (1 - share) + (z * z) / 4);
  const [low, high] = [-spread, spread].map((side) => (bad + (z * z) / 2 + side) / (judged + z * z));
  return { size: list.length, judged, bad, share, low: bad ? low : 0, high: Math.min(1, high) };
}

function medianOf(list, field) {
  const values = list.map(field.of).filter((value) => value !== null);
  values.sort((a, b) => a - b);
  return values.length ? (values[(values.length - 1) >> 1] + values[values.length >> 1]) / 2 : null;
}
