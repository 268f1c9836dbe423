// The overview. Each figure is drawn from the conversations that pass the filters, and is itself a filter.

const TOPICS_SHOWN = 5;
const MONTHS = "Jan Feb Mar Apr May Jun Jul Aug Sep Oct Nov Dec".split(" ");
const ENDING_TONES = new Map([
  ["solved", "positive"],
  ["refused", "negative"],
  ["unsolved", "negative"],
]);
const ENDING = settings.classes.findIndex(({ name }) => name === "ending");
const MEASURES = [{ name: "Went badly" }, ...timeFields];

const width = (share) => `${(100 * share).toFixed(1)}%`;
const outOf = (tally) => `${number(tally.bad)} of ${number(tally.judged)}`;
const range = ({ low, high }) => `${percent(low)} to ${percent(high)}`;
const countOf = (list, name, value) => list.filter(filterOf(name, value).test).length;

function filterButton(name, value, attributes, ...children) {
  const state = { "data-filter": name, "data-value": String(value), "aria-pressed": `${view.filters[name] === value}` };
  return button({ ...state, ...attributes, onclick: () => toggleFilter(name, value) }, ...children);
}

function track(tone, share, tally) {
  return html(
    "span",
    { class: "track" },
    html("span", { class: `fill ${tone}`, style: `width: ${width(share)}` }),
    tally?.judged > 0 &&
      html("span", { class: "interval", style: `left: ${width(tally.low)}; right: ${width(1 - tally.high)}` }),
  );
}

const bar = (name, drawnTrack, figure) => [
  html("span", { class: "name", title: name }, html("bdi", {}, name)),
  drawnTrack,
  html("span", { class: "figure" }, figure),
];

function tile(name, value, tone, words, mark = SIGNS[tone]) {
  const list = charted(name);
  const whole = name === "unjudged" ? list.length : list.filter(isJudged).length;
  const count = countOf(list, name, value);
  return filterButton(
    name,
    value,
    { class: "tile" },
    html("span", { class: "count" }, number(count), " ", html("small", {}, percent(count / (whole || 1)))),
    html("span", {}, html("span", { class: `sign ${tone}`, "aria-hidden": "true" }, mark), " ", words),
  );
}

function drawTiles() {
  const moods = Object.keys(SIGNS).map((tone) => {
    const isBadly = settings.byMood && tone === "negative";
    return tile("mood", tone, tone, `End ${tone}${isBadly ? " (went badly)" : ""}`);
  });
  moods.push(tile("course", "fell", "", "Mood falls below zero", "↘"));
  moods.push(tile("course", "recovered", "", "Recover from a low", "↗"));
  const ending = (label) => {
    const tone = ENDING_TONES.get(label) ?? "neutral";
    return tile(`class ${ENDING}`, label, tone, capitalised(spaced(label)), label === "unclear" ? "?" : undefined);
  };
  const change = !isNarrowed("badly") && settings.trends[view.unit]?.change;
  const news = ["worse", "better"].includes(change) && [
    " · ",
    html("b", { class: change }, `${change} in the last ${view.unit}`),
  ];
  refill(
    byId("tiles"),
    !(settings.byMood && ENDING < 0) && tile("badly", true, "negative", ["Went badly", news]),
    ENDING < 0 ? moods : settings.classes[ENDING].shown.map(ending),
    everything.some((entry) => !entry.read) && tile("unjudged", true, "", "Not judged", "?"),
  );
  refill(byId("mood-tiles"), ENDING >= 0 && moods);
}

// The commonest way in which they were not solved.
function usualEnding(members) {
  const endings = grouped(members, (entry) => [entry.classes[ENDING]]);
  for (const label of ["solved", "unclear", null, undefined]) endings.delete(label);
  const [usual] = [...endings].sort((a, b) => b[1].length - a[1].length);
  return usual && `${number(usual[1].length)} ${spaced(usual[0])}`;
}

function drawTopics() {
  const members = grouped(charted("topic"), (entry) => [entry.topic]);
  const topics = settings.topics
    .map((topic, place) => ({ ...topic, place, tally: tallyOf(members.get(place)) }))
    .filter(({ tally, place }) => tally.size || view.filters.topic === place)
    .sort((a, b) => a.isOther - b.isOther || b.tally.bad - a.tally.bad || b.tally.size - a.tally.size);
  const most = Math.max(1, ...topics.map(({ tally }) => tally.bad));
  const row = ({ name, typical, place, tally }) =>
    filterButton(
      "topic",
      place,
      { class: "topic" },
      bar(name, track("negative", tally.bad / most), outOf(tally)),
      html("span", { class: "quote", dir: "auto", title: typical ?? false }, typical && `“${typical}”`),
      html(
        "span",
        { class: "tags" },
        [tally.judged && `${percent(tally.share)} (${range(tally)})`, usualEnding(members.get(place) ?? [])]
          .filter(Boolean)
          .join(" · "),
      ),
    );
  const isShown = ({ place }, i) => view.allTopics || i < TOPICS_SHOWN || view.filters.topic === place;
  refill(byId("topic-bars"), topics.filter(isShown).map(row));
  byId("all-topics").hidden = topics.length <= TOPICS_SHOWN;
  byId("all-topics").textContent = view.allTopics ? "Show fewer" : `Show all ${topics.length}`;
}

function periodLabel(name) {
  const [year, month, day] = name.split("-");
  return day ? `${Number(day)} ${MONTHS[month - 1]}` : `${MONTHS[month - 1]} ’${year.slice(2)}`;
}

function drawTrend() {
  const { periods, change, sentence, risen, nothingRose, isCut } = settings.trends[view.unit];
  const members = grouped(charted("period"), (entry) => [periodOf(entry, view.unit)]);
  const tallies = periods.map(([name]) => tallyOf(members.get(name)));
  const highest = Math.max(0.01, ...tallies.map((tally) => (tally.judged ? tally.high : 0)));
  const column = ([name, isPartial], i) => {
    const { size, judged, share, low, high } = tallies[i];
    const found = judged ? `${outOf(tallies[i])} went badly, 95% interval ${range(tallies[i])}` : "none judged";
    const words = `${name}: ${found}${isPartial ? "; only partly covered" : ""}`;
    return filterButton(
      "period",
      `${view.unit} ${name}`,
      { class: isPartial ? "period partial" : "period", title: words, disabled: !size && "" },
      html("span", {}, judged ? percent(share) : "–"),
      html(
        "span",
        { class: "column" },
        judged > 0 && [
          html("span", { class: "fill negative", style: `height: ${width(share / highest)}` }),
          html("span", {
            class: "interval",
            style: `bottom: ${width(low / highest)}; top: ${width(1 - high / highest)}`,
          }),
        ],
      ),
      html("span", {}, periodLabel(name), isPartial && "*"),
      html("span", { class: "size" }, `of ${number(judged)}`),
    );
  };
  const strip = byId("periods");
  const left = strip.dataset.unit === view.unit ? strip.scrollLeft : null;
  refill(strip, periods.map(column));
  strip.scrollLeft = left ?? strip.scrollWidth;
  strip.dataset.unit = view.unit;
  for (const each of byId("units").children) each.setAttribute("aria-pressed", each.value === view.unit);

  const rise = ({ column, value, shares, text, filters }) =>
    button({ class: "rise", title: text, onclick: () => (choose({ filters }), goToList()) }, [
      `${column} `,
      html("b", {}, html("bdi", {}, spaced(value))),
      ` ${shares.map(percent).join(" → ")}`,
    ]);
  refill(
    byId("changes"),
    verdict(sentence, change === "worse", "period"),
    risen.length > 0 && [
      verdict("What rose by more than chance:", false, "period"),
      html("p", { class: "rises" }, risen.map(rise)),
    ],
    nothingRose && verdict(nothingRose, false, "period"),
    note(
      "Lines are 95% intervals.",
      periods.some(([, isPartial]) => isPartial) && " * Only partly covered.",
      isCut && ` Only the last ${periods.length} ${view.unit}s are drawn.`,
    ),
  );
}

const isNarrowed = (ownFilter) => charted(ownFilter).length < everything.length;

// The tests behind a verdict are run once, on everything. Trying filters until one fires would find noise.
function verdict(sentence, isWorse, ownFilter) {
  const scope = isNarrowed(ownFilter) && html("b", {}, "Whole export: ");
  return html("p", { class: isWorse ? "verdict worse" : "verdict" }, scope, sentence);
}

function drawBreakdown() {
  const { values, sentence, isWorse } = settings.breakdowns[view.breakdown];
  const [name, measure] = [`group ${view.breakdown}`, MEASURES[view.measure]];
  const groups = [...grouped(charted(name), (entry) => entry.groups[view.breakdown])].map(([place, members]) => {
    const tally = tallyOf(members);
    const median = measure.of ? medianOf(members, measure) : null;
    return { place, tally, median, isFew: tally.judged < settings.enough };
  });
  // Those that are most surely bad come first, and those too small to tell last.
  const weight = ({ tally, median }) => (measure.of ? (median ?? -1) : tally.low);
  groups.sort((a, b) => a.isFew - b.isFew || weight(b) - weight(a) || a.place - b.place);
  const longest = Math.max(1, ...groups.map(({ median }) => median));
  const row = ({ place, tally, median, isFew }) => {
    const drawnTrack = measure.of ? track("neutral", median / longest) : track("negative", tally.share, tally);
    const figure = (measure.of ? (median === null ? "–" : duration(median)) : outOf(tally)) + (isFew ? "*" : "");
    return filterButton(
      name,
      place,
      { class: isFew ? "bar few" : "bar" },
      bar(groupName(values[place]), drawnTrack, figure),
    );
  };
  byId("breakdown").selectedIndex = view.breakdown;
  if (byId("measure")) byId("measure").selectedIndex = view.measure;
  refill(byId("group-bars"), groups.map(row));
  refill(
    byId("group-notes"),
    measure.of ? note("Each time is the group’s median.") : sentence && verdict(sentence, isWorse, name),
    groups.some(({ isFew }) => isFew) && note(`* Fewer than ${settings.enough} conversations: too few to tell.`),
  );
}

function drawSignals() {
  const judged = charted().filter(isJudged);
  const found = [...grouped(judged, (entry) => entry.signals)].sort((a, b) => b[1].length - a[1].length || a[0] - b[0]);
  const row = ([i, { length }]) => {
    const { name, words, is_good, by_customer } = settings.signals[i];
    const drawnTrack = track(is_good ? "positive" : "negative", length / judged.length);
    const label = spaced(name) + (by_customer === false ? " (agent)" : "");
    return filterButton(`signal ${i}`, true, { class: "bar", title: words }, bar(label, drawnTrack, number(length)));
  };
  refill(byId("signal-bars"), found.length ? found.map(row) : note("None was found."));
}

function classChart({ name, shown: labels }, i) {
  const judged = charted(`class ${i}`).filter(isJudged);
  const row = (label) => {
    const count = countOf(judged, `class ${i}`, label);
    const drawnTrack = track("neutral", count / (judged.length || 1));
    return filterButton(`class ${i}`, label, { class: "bar" }, bar(spaced(label), drawnTrack, number(count)));
  };
  const caption = html("figcaption", {}, "Conversations by ", html("bdi", {}, name));
  return i !== ENDING && html("figure", {}, caption, html("div", { class: "bars" }, labels.map(row)));
}

function drawMeans() {
  const list = charted();
  const quality = settings.criteria.map((criterion, i) => {
    const scores = charted(`quality ${i}`)
      .filter(isJudged)
      .map((entry) => entry.quality[i])
      .filter(Number.isFinite);
    const mean = scores.reduce((sum, score) => sum + score, 0) / scores.length;
    const title = `List those under ${middleOf(criterion)}`;
    const words = [html("bdi", {}, criterion.name), " ", html("b", {}, qualityFields[i].say(mean))];
    return scores.length > 0 && filterButton(`quality ${i}`, true, { title }, words);
  });
  const times = timeFields.map((field) => {
    const median = medianOf(list, field);
    const onclick = () => (choose({ sort: SORTS.indexOf(field), descending: true }), goToList());
    const words = [field.name.toLowerCase(), " ", html("b", {}, duration(median ?? 0))];
    return median !== null && button({ onclick, title: "List the longest first" }, words);
  });
  refill(byId("quality"), quality.some(Boolean) && [html("span", {}, "Mean estimated quality:"), quality]);
  refill(byId("times"), times.some(Boolean) && [html("span", {}, "Median times:"), times]);
}

function drawMoods() {
  const judged = charted().filter(isJudged);
  const step = settings.noticeable;
  const aSide = Math.round(1 / step);
  // Bars are counted outward from zero, so that each holds moods of one tone only.
  const bins = grouped(judged, ({ mood_end }) => {
    const steps = Math.min(Math.floor(Math.abs(mood_end) / step), aSide - 1);
    return [mood_end >= 0 ? aSide + steps : aSide - 1 - steps];
  });
  const counts = Array.from({ length: 2 * aSide }, (_, i) => bins.get(i)?.length ?? 0);
  const bin = (count, i) => {
    const words = `between ${signed((i - aSide) * step)} and ${signed((i - aSide + 1) * step)}`;
    const style = `height: calc((100% - 1.5em) * ${count / Math.max(1, ...counts)})`;
    const fill = html("span", { class: `fill ${toneOf((i - aSide + 0.5) * step)}`, style });
    return html("li", { "aria-label": `${count} ${words}`, title: `Mood ${words}` }, count > 0 && number(count), fill);
  };
  refill(byId("histogram"), counts.map(bin));

  const total = (of) => judged.reduce((sum, entry) => sum + of(entry), 0);
  const emotions = settings.labels.map((label, i) => ({ label, i, count: total((entry) => entry.emotions[i]) }));
  const [turns, unsure] = [emotions.reduce((sum, { count }) => sum + count, 0), total((entry) => entry.unsure)];
  const row = ({ label, i, count }) => {
    const tone = settings.labelTones[i];
    return html(
      "li",
      { class: "bar" },
      bar(`${SIGNS[tone]} ${label}`, track(tone, count / turns), percent(count / turns)),
    );
  };
  refill(
    byId("emotions"),
    html(
      "ul",
      {},
      emotions
        .filter(({ count }) => count)
        .sort((a, b) => b.count - a.count)
        .map(row),
    ),
    note(counted(turns, "turn"), unsure > 0 && `; the model is unsure of ${percent(unsure / turns)}`),
  );
}

function drawCharts() {
  drawTiles();
  if (byId("topics")) drawTopics();
  if (byId("periods")) drawTrend();
  if (byId("breakdowns")) drawBreakdown();
  if (byId("signals")) drawSignals();
  refill(byId("classes"), settings.classes.map(classChart));
  drawMeans();
  drawMoods();
  for (const scope of document.querySelectorAll(".whole")) scope.hidden = !isNarrowed();
}
