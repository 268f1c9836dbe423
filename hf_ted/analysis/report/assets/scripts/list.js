// The list of conversations. Drawing a page at a time keeps a list of thousands quick.

const PAGE = 50;
const MOST_PRINTED = 2000;
const TAGS_IN_LIST = 4;

// A word such as "chat" explains itself. A number does not, and gets its column's name.
function tagsOf(entry) {
  const first = [SORTS[view.sort], ...userFields.filter((field) => field.isRating)].filter((field) => !field.isInRow);
  const fields = [...new Set([...first, ...topicFields, ...userFields])].filter((field) => field.of(entry) !== null);
  return fields.slice(0, TAGS_IN_LIST).map((field) => {
    const value = said(field, entry);
    const isWord = /\p{L}{2}/u.test(value) && !/^(true|false|yes|no)$/i.test(value);
    return isWord && !first.includes(field) ? value : `${field.name} ${value}`;
  });
}

function figureOf(entry) {
  const end = entry.mood_end;
  if (!isJudged(entry)) return null;
  if (settings.byMood) return html("span", { class: "mood" }, "ends ", sign(toneOf(end)), " ", signed(end));
  const words = entry.went_badly ? "▼ went badly" : "badness";
  return html("span", { class: entry.went_badly ? "mood bad" : "mood" }, `${words} ${twoDecimals(entry.badness)}`);
}

function entryRow(entry, within) {
  const turn = entry.turns?.[shown.query?.matches.get(entry).turn - 1];
  const quote = turn?.text.trim() ? excerpt(turn.text) : entry.quote;
  return button(
    { class: "entry", "data-place": entry.place, onclick: () => openRow(rowOf(entry, within)) },
    html("span", { class: "rank", title: "Rank" }, entry.rank ?? "–"),
    html(
      "span",
      { class: "body" },
      html(
        "span",
        { class: "heading" },
        html("bdi", { class: "id" }, highlighted(entry.id)),
        html("bdi", { class: "tags" }, highlighted(tagsOf(entry).join(" · "))),
      ),
      html("span", {}, highlighted(entry.reason)),
      quote && html("span", { class: "quote", dir: "auto" }, highlighted(`“${quote}”`)),
      html("span", { class: "yours", hidden: !isAnswered(entry) && "" }, "✓ Answered"),
    ),
    html("span", { class: "ending" }, figureOf(entry), entry.turns && entry.mood_end !== null && sparkline(entry)),
  );
}

// From a little before the first mark, so that the line shows why the row was found.
function excerpt(text) {
  const runs = highlighted(text.slice(0, 5000));
  const before = typeof runs[0] === "string" && runs.length > 1 ? runs[0].length : 0;
  return before > 30 ? `…${text.slice(before - 20, before + 200).replace(/^\S{0,19}\s/, "")}` : text.slice(0, 200);
}

// Gives the parent `drawUpTo(count)`, which adds items and keeps a button for the rest.
function paged(parent, items, draw) {
  const more = button({ class: "more" });
  more.addEventListener("click", () => {
    const last = more.previousElementSibling;
    parent.drawUpTo(parent.drawn + PAGE);
    (last.nextElementSibling.querySelector("summary") ?? last.nextElementSibling).focus({ preventScroll: true });
    keepPlace();
  });
  parent.drawn = 0;
  parent.drawUpTo = (count) => {
    if (count <= parent.drawn || parent.drawn === items.length) return;
    more.remove();
    parent.append(...items.slice(parent.drawn, count).map((item) => draw(item)));
    parent.drawn = Math.min(count, items.length);
    const left = number(items.length - parent.drawn);
    refill(
      more,
      html("span", { class: "on-screen" }, `Show more (${left} left)`),
      html("span", { class: "on-paper" }, `${left} more are not printed. conversations.csv has them all.`),
    );
    if (parent.drawn < items.length) parent.append(more);
  };
  return parent;
}

function groupSection([name, members]) {
  const figures = [counted(members.length, listsAll ? "conversation" : "listed conversation")];
  // A list that is cut short holds the worst conversations only, and their share would slander the group.
  if (listsAll) figures.push(`${number(tallyOf(members).bad)} went badly`);
  const heading = html(
    "summary",
    {},
    html("b", {}, html("bdi", {}, groupName(name))),
    " ",
    html("span", { class: "tags" }, figures.join(" · ")),
  );
  const section = html("details", { ontoggle: () => section.drawUpTo(PAGE) }, heading);
  return paged(section, members, (entry) => entryRow(entry, name));
}

const pagedParts = () => [byId("list"), ...byId("list").querySelectorAll("details")];
const drawnRows = () => pagedParts().map((part) => (part.open === false ? 0 : part.drawn));

// Draws as far as the open conversation, marks it, and returns its row.
function currentRow() {
  if (!shown.row) return null;
  const { entry, within } = shown.row;
  const throughPage = (index) => PAGE * (Math.floor(index / PAGE) + 1);
  let [part, members] = [byId("list"), shown.found];
  if (shown.groups) {
    const index = shown.groups.findIndex(([name]) => name === within);
    part.drawUpTo(throughPage(index));
    [part, members] = [part.children[index], shown.groups[index][1]];
    part.open = true;
  }
  part.drawUpTo(throughPage(members.indexOf(entry)));
  byId("list").querySelector("[aria-current]")?.removeAttribute("aria-current");
  const row = part.querySelector(`[data-place="${entry.place}"]`);
  row.setAttribute("aria-current", "true");
  return row;
}

function drawList() {
  const list = paged(
    refill(byId("list")),
    shown.groups ?? shown.found,
    shown.groups ? groupSection : (entry) => entryRow(entry, null),
  );
  list.drawUpTo(view.drawn[0] ?? PAGE);
  list.querySelectorAll("details").forEach((section, i) => {
    section.open = view.drawn[i + 1] > 0;
    section.drawUpTo(view.drawn[i + 1] ?? 0);
  });
  list.scrollTop = 0;
  currentRow();
}

function drawListForPaper() {
  byId("list").drawUpTo(MOST_PRINTED);
  for (const section of byId("list").querySelectorAll("details")) {
    section.open = true;
    section.drawUpTo(shown.rows.length <= MOST_PRINTED ? MOST_PRINTED : Math.ceil(MOST_PRINTED / shown.groups.length));
  }
}
