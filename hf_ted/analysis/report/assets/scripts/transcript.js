// The open conversation.

const UNREAD = { quotation: "a quotation", pasted: "code or pasted text", middle: "the middle of a long message" };

function turnItem(turn, entry) {
  const cells = turn.cells.map(([name, value]) =>
    /^[-\d.,]+$|^(true|false)$/i.test(value) ? `${name} ${value}` : value,
  );
  const estimate = `${turn.emotion} ${Math.round(100 * turn.probability)}%${turn.unsure ? ", unsure" : ""}`;
  const { opener, form, saved } = correctionParts(entry, turn);
  const isNamed = turn.speaker !== null && !/customer/i.test(turn.speaker);
  return html(
    "li",
    {
      id: `turn-${turn.turn}`,
      tabindex: -1,
      class: turn.is_customer ? `turn customer ${toneOf(turn.counts ? turn.mood : 0)}` : "turn",
    },
    html(
      "p",
      { class: "about" },
      html("span", {}, turn.turn),
      html("bdi", { class: "speaker" }, highlighted(turn.speaker ?? (turn.is_customer ? "customer" : "other side"))),
      turn.is_customer && isNamed && html("span", {}, "customer"),
      html("bdi", { class: "cells", title: turn.cells.map((cell) => cell.join(": ")).join("\n") }, cells.join(" · ")),
      turn.emotion && hasLabel(turn) && html("span", { class: turn.unsure ? "emotion unsure" : "emotion" }, estimate),
      turn.counts && html("span", {}, "mood ", sign(toneOf(turn.mood)), " ", signed(turn.mood)),
      opener,
    ),
    turn.tools?.length > 0 && html("div", { class: "tools" }, turn.tools.map(toolCall)),
    turn.text.trim() ? html("p", { class: "text", dir: "auto" }, textOf(turn)) : !turn.tools && note("No text"),
    turn.unread && unreadNote(turn),
    turn.signals?.length > 0 && html("ul", { class: "signals", "aria-label": "Signals" }, turn.signals.map(signalTag)),
    turn.turn === entry.fell_at_turn && html("p", { class: "fell-here" }, "↘ The mood falls here"),
    saved,
    form,
  );
}

// `unread` has the start and the stop of each part that the model left out, counted in characters.
function textOf({ text, unread }) {
  if (!unread) return highlighted(text);
  const [characters, edges] = [[...text], unread.flatMap(([start, stop]) => [start, stop])];
  return [0, ...edges].map((start, i) => {
    const part = highlighted(characters.slice(start, edges[i]).join(""));
    return i % 2 ? html("span", { class: "unread", title: "Not read by the model" }, part) : part;
  });
}

function unreadNote({ unread }) {
  const reasons = new Set(unread.map(([, , why]) => UNREAD[why]));
  return note(`The model did not read what is underlined: ${[...reasons].join(", and ")}.`);
}

function toolCall({ name, failed, parts }) {
  return html(
    "details",
    { class: failed ? "tool failed" : "tool" },
    html("summary", {}, "Tool ", html("bdi", {}, highlighted(name)), failed && html("b", {}, " failed")),
    parts.map(([title, text]) => [note(title), html("pre", {}, text)]),
  );
}

function signalTag(name) {
  const { is_good, words } = settings.signals.find((signal) => signal.name === name);
  return html(
    "li",
    { class: is_good ? "positive" : "negative", title: words },
    html("bdi", {}, highlighted(spaced(name))),
  );
}

// Scrolls the transcript alone, so that the list beside it stays where it is.
function scrollPaneTo(node) {
  const pane = byId("transcript");
  pane.scrollTop += node.getBoundingClientRect().top - pane.getBoundingClientRect().top - 140;
}

function goTo(turn) {
  const item = byId(`turn-${turn}`);
  bringPanesIntoView();
  scrollPaneTo(item);
  item.focus({ preventScroll: true });
}

function reasonWithLinks(entry) {
  const link = (words) => button({ class: "link", onclick: () => goTo(words.split(" ")[1]) }, words);
  return entry.reason
    .split(/(?<=(?:at|by) )(turn \d+)/)
    .map((part, i) => (i % 2 && entry.turns?.[part.slice(5) - 1] ? link(part) : part));
}

// Folded, since an export may have so many columns that no turn would be in view.
function factsOf(entry) {
  const fields = [...topicFields, ...userFields, startField, ...timeFields, ...classFields, ...qualityFields];
  const facts = fields.filter((field) => field.of(entry) !== null).map((field) => [field.name, said(field, entry)]);
  if (entry.language !== "en") facts.push(["Language found", entry.language]);
  const fact = ([name, value]) => html("li", {}, html("bdi", {}, name), " ", html("b", {}, html("bdi", {}, value)));
  const ontoggle = ({ target }) => changeView({ showsFacts: target.open });
  return html(
    "details",
    { class: "details", open: (view.showsFacts || !entry.turns) && "", ontoggle: entry.turns ? ontoggle : null },
    html("summary", {}, "Details", html("bdi", { class: "tags" }, tagsOf(entry).join(" · "))),
    html("ul", { class: "facts" }, facts.map(fact)),
  );
}

function drawTranscript() {
  const pane = refill(byId("transcript"));
  if (!shown.row) return;
  const { entry } = shown.row;
  const step = (name, offset) => {
    const target = shown.rows[shown.rows.indexOf(shown.row) + offset];
    const onclick = () => {
      openRow(target);
      byId(name).focus({ preventScroll: true });
    };
    return button({ id: name, disabled: !target && "", onclick }, name);
  };
  const absent = settings.noText
    ? "This report holds figures only."
    : "This transcript is not in the report. Find its id in turns.csv, or run again with more transcripts.";
  filled(pane, {}, [
    html(
      "div",
      { class: "toolbar" },
      button({ class: "back", onclick: closeRow }, "← List"),
      html("h2", { title: entry.id }, entry.rank && `${entry.rank}. `, html("bdi", {}, entry.id)),
      step("Previous", -1),
      step("Next", 1),
    ),
    html("p", { class: "reason" }, reasonWithLinks(entry), "."),
    factsOf(entry),
  ]);
  if (!entry.turns) return pane.append(note(absent));
  if (entry.mood_end !== null) pane.append(moodLine(entry, Math.max(pane.clientWidth - 32, 280)));
  pane.append(
    html(
      "ol",
      { class: "turns" },
      entry.turns.map((turn) => turnItem(turn, entry)),
    ),
    ratingForm(entry),
  );
  pane.scrollTop = 0;
  const best = byId(`turn-${shown.query?.matches.get(entry).turn}`);
  if (best) scrollPaneTo(best.querySelector("mark") ?? best);
}
