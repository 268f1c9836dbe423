// What the reader has chosen. It lives in the browser's history, so Back and a reload bring back all of it at once.

const narrow = matchMedia("screen and (max-width: 860px)");
const NO_CHOICE = { filters: {}, search: "", sort: 0, descending: false, grouping: 0 };
// `open` is the place of the entry that was opened, and `within` the group in which it was. `reading` is the step
// that opening adds. `drawn` says how many rows the list and each open group have, and `scrolled` how far down it is.
const FIRST_VIEW = {
  ...NO_CHOICE,
  ...{ unit: settings.unit, breakdown: 0, measure: 0, allTopics: false, showsFacts: false },
  ...{ open: null, within: null, reading: false, drawn: [], scrolled: {}, edition: settings.edition },
};
let view = storedView();
// What follows from the view. A row is an entry within a group, and `row` is the open one.
const shown = { query: null, filters: [], found: [], groups: null, rows: [], row: null };
// A search that reads only the first ranks in full would make whatever it finds look worse than it is.
const chartsFollowSearch = listsAll && (readable.length === entries.length || !readable.length);

// A report that is made again under the same name has other rows, to which an older choice does not apply.
function storedView() {
  return history.state?.edition === settings.edition ? history.state : FIRST_VIEW;
}

function changeView(changes, { newStep = false } = {}) {
  view = { ...view, ...changes };
  try {
    history[newStep ? "pushState" : "replaceState"](view, "");
  } catch {
    // A preview pane may have no history, and Safari limits how often it changes. The page works without it.
  }
}

const passes = (entry, filters) => filters.every(({ test }) => test(entry));

// A chart leaves out its own filter, so that its other bars can still be chosen.
function charted(ownFilter) {
  const filters = shown.filters.filter(({ name }) => name !== ownFilter);
  const searched = shown.query && chartsFollowSearch ? [...shown.query.matches.keys()] : everything;
  return searched.filter((entry) => passes(entry, filters));
}

function applyView() {
  shown.query = searchFor(view.search);
  shown.filters = Object.entries(view.filters).map(([name, value]) => filterOf(name, value));
  const matches = shown.query?.matches;
  const found = (matches ? [...matches.keys()] : entries).filter((entry) => passes(entry, shown.filters));
  shown.found = sorted(found, SORTS[view.sort], view.descending);
  if (matches && !view.sort && !view.descending)
    shown.found.sort((a, b) => matches.get(b).score - matches.get(a).score);
  shown.groups = view.grouping ? [...grouped(shown.found, GROUPINGS[view.grouping].of)] : null;
  // The groups with the most bad conversations come first.
  const weights = new Map(shown.groups?.map(([name, members]) => [name, tallyOf(members).bad]));
  if (!view.sort) shown.groups?.sort(([a], [b]) => weights.get(b) - weights.get(a));
  shown.rows = (shown.groups ?? [[null, shown.found]]).flatMap(([within, members]) =>
    members.map((entry) => ({ entry, within })),
  );
  shown.row = rowOf(entries[view.open], view.within) ?? shown.rows[0] ?? null;
}

function rowOf(entry, within) {
  const rows = shown.rows.filter((row) => row.entry === entry);
  return rows.find((row) => row.within === within) ?? rows[0];
}

const scrollers = () => ({ page: document.scrollingElement, list: byId("list"), transcript: byId("transcript") });

function keepPlace() {
  const offsets = Object.entries(scrollers()).map(([name, node]) => [name, node.scrollTop]);
  changeView({ scrolled: Object.fromEntries(offsets), drawn: drawnRows() });
}

function restorePlace() {
  for (const [name, top] of Object.entries(view.scrolled)) scrollers()[name].scrollTop = top;
}
