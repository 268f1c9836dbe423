// The controls, and drawing the whole page from the view.

function orderInWords() {
  if (view.sort || view.descending)
    return `by ${SORTS[view.sort].name}, ${view.descending ? "descending" : "ascending"}`;
  return shown.query ? "the best match first" : `${settings.order} first`;
}

function chips(focusAfter) {
  return shown.filters.map(({ name, words }) => {
    const onclick = () => (setFilter(name, undefined), byId(focusAfter).focus({ preventScroll: true }));
    return button({ class: "chip", "aria-label": `Remove the filter ${words}`, onclick }, html("bdi", {}, words), " ×");
  });
}

function drawControls() {
  if (byId("search").value !== view.search) byId("search").value = view.search;
  byId("sort").selectedIndex = view.sort;
  byId("group").selectedIndex = view.grouping;
  byId("direction").textContent = view.descending ? "↓ Descending" : "↑ Ascending";
  byId("only-answered").setAttribute("aria-pressed", Boolean(view.filters.answered));
  const narrowed = shown.filters.length > 0 || shown.query !== null;
  byId("status").textContent =
    (narrowed ? `${number(shown.found.length)} of ` : "") +
    counted(entries.length, listsAll ? "conversation" : "listed conversation") +
    (shown.query
      ? ` with ${shown.query.wholeWords || !shown.found.length ? "" : "words that start with "}${view.search}`
      : "") +
    `, ${orderInWords()}` +
    (view.grouping ? `, grouped by ${GROUPINGS[view.grouping].name}` : "");
  refill(byId("chips"), chips("results"));
  byId("clear").hidden = !(narrowed || view.grouping || view.descending || view.sort);

  const search = chartsFollowSearch ? `, with “${view.search}”` : ". They leave out the search, which cannot read all";
  byId("chosen").hidden = !narrowed;
  refill(
    byId("chosen"),
    html("span", {}, `Charts: ${number(charted().length)} of ${number(everything.length)}`, shown.query && search),
    chips("overview"),
    button({ onclick: goToList }, "List them ↓"),
  );
}

// On a narrow screen the transcript covers the page, which is then out of the keyboard's reach.
function drawCover() {
  const covered = view.reading && narrow.matches && shown.row !== null;
  document.body.classList.toggle("reading", covered);
  for (const part of document.querySelectorAll(".behind")) part.inert = covered;
  return covered;
}

function draw() {
  applyView();
  drawCharts();
  drawControls();
  drawList();
  const covered = drawCover();
  drawTranscript();
  if (covered) byId("transcript").focus({ preventScroll: true });
}

// The charts above may change their height, and what the reader is using must not move.
function choose(changes, newStep = true) {
  const isAtList = byId("workspace").getBoundingClientRect().top < innerHeight / 2;
  const top = () => byId(isAtList ? "workspace" : "overview").getBoundingClientRect().top;
  const before = top();
  if (newStep) keepPlace();
  changeView({ open: null, ...changes, reading: false, drawn: [] }, { newStep });
  draw();
  scrollBy(0, top() - before);
}

function setFilter(name, value) {
  const { [name]: _, ...others } = view.filters;
  choose({ filters: value === undefined ? others : { ...others, [name]: value } });
}

// A period is chosen to see the other charts for it. Any other figure is chosen to read its conversations.
function toggleFilter(name, value) {
  const isOn = view.filters[name] === value;
  setFilter(name, isOn ? undefined : value);
  if (!isOn && name !== "period") return goToList();
  const again = document.querySelector(`[data-filter="${name}"][data-value="${CSS.escape(value)}"]`);
  (again ?? byId("overview")).focus({ preventScroll: true });
}

function changeCharts(changes) {
  changeView(changes);
  drawCharts();
}

// On a wide screen the list and the transcript fill the window, so the toolbar is always in one place.
function bringPanesIntoView() {
  if (!narrow.matches) byId("workspace").scrollIntoView();
}

function focusRow() {
  const row = currentRow();
  bringPanesIntoView();
  row?.scrollIntoView({ block: "nearest" });
  (row ?? byId("results")).focus({ preventScroll: true });
}

function goToList() {
  byId("workspace").scrollIntoView();
  focusRow();
}

function openRow(row, turn) {
  shown.row = row;
  const place = { open: row.entry.place, within: row.within };
  // The step that Back returns to must know the row too.
  changeView(place);
  if (!view.reading) {
    keepPlace();
    changeView({ reading: true }, { newStep: true });
  }
  focusRow();
  drawCover();
  drawTranscript();
  byId("transcript").focus({ preventScroll: true });
  if (turn) goTo(turn);
  keepPlace();
}

function openEntry(entry, turn) {
  if (!rowOf(entry)) choose(NO_CHOICE);
  openRow(rowOf(entry), turn);
}

function closeRow() {
  if (view.reading && history.state?.reading) return history.back();
  changeView({ reading: false });
  drawCover();
  focusRow();
}

history.scrollRestoration = "manual";
addEventListener("popstate", () => {
  const { reading, open, within, drawn, scrolled, unit, breakdown, measure, showsFacts } = view;
  view = storedView();
  const isBackFromReading = reading && !view.reading && view.open !== null;
  // Previous and Next may have moved on from the row that was opened.
  if (isBackFromReading) changeView({ open, within, drawn, scrolled, unit, breakdown, measure, showsFacts });
  draw();
  restorePlace();
  if (isBackFromReading) focusRow();
});
let scrollTimer;
addEventListener("scroll", () => (clearTimeout(scrollTimer), (scrollTimer = setTimeout(keepPlace, 100))), true);
addEventListener("beforeunload", keepPlace);
// A browser puts back what its form fields held after the script has run.
addEventListener("pageshow", () => setTimeout(drawControls));
addEventListener("beforeprint", drawListForPaper);
addEventListener("storage", () => (readDrafts(), drawAnswers()));
narrow.addEventListener("change", () => (drawCover(), drawTranscript()));
addEventListener("keydown", (event) => {
  const isInside = byId("transcript").contains(event.target) || document.body.classList.contains("reading");
  if (event.key === "Escape" && isInside) closeRow();
});

function offer(id, names, onChoice) {
  byId(id)?.append(...names.map((name) => html("option", {}, name)));
  byId(id)?.addEventListener("change", () => onChoice(byId(id).selectedIndex));
}
const namesOf = (fields) => fields.map((field) => field.name);
offer("sort", namesOf(SORTS), (sort) => choose({ sort }));
offer("group", namesOf(GROUPINGS), (grouping) => choose({ grouping }));
offer("measure", namesOf(MEASURES), (measure) => changeCharts({ measure }));
offer(
  "breakdown",
  settings.breakdowns.map(({ column }) => column),
  (breakdown) => changeCharts({ breakdown }),
);
for (const each of byId("units")?.children ?? [])
  each.addEventListener("click", () => changeCharts({ unit: each.value }));
byId("all-topics")?.addEventListener("click", () => changeCharts({ allTopics: !view.allTopics }));
byId("search").addEventListener("input", ({ target }) => {
  choose({ search: target.value }, !view.search);
  byId("workspace").scrollIntoView();
});
byId("direction").addEventListener("click", () => choose({ descending: !view.descending }));
byId("only-answered").addEventListener("click", () => setFilter("answered", view.filters.answered ? undefined : true));
byId("clear").addEventListener("click", () => (choose({ ...NO_CHOICE, open: view.open }), focusRow()));
byId("skip").addEventListener("click", goToList);
byId("download")?.addEventListener("click", downloadAnswers);
byId("load")?.addEventListener("click", () => byId("file").click());
byId("file")?.addEventListener("change", ({ target }) => loadChosenFiles(target));

openAnswers();
draw();
drawAnswers();
restorePlace();
