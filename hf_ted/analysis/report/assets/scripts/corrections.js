// The forms in which the reader corrects labels, signals and ratings, and the panel that loads and downloads them.

const RATED = [
  ...settings.classes,
  ...(settings.criteria.length ? settings.criteria : [{ name: "satisfaction", scale: [1, 2, 3, 4, 5] }]),
];
const TO_CHECK = 8;
const isRated = ({ ratings }) => Object.values(ratings).some((scores) => scores !== null);

// A model with signals for the agent is taught emotions for the customer only.
const hasLabel = (turn) => turn.is_customer || !settings.signals.some((signal) => signal.by_customer === false);
const signalsFor = (turn) => settings.signals.filter((signal) => signal.by_customer !== !turn.is_customer);

// The button that opens the form, the form, and the line that shows what was saved.
function correctionParts(entry, turn) {
  const saved = html("p", { class: "yours" });
  const form = html("fieldset", { class: "correction", hidden: "" });
  const opener = button(
    { class: "link correct", "aria-label": `Review turn ${turn.turn}`, "aria-expanded": "false" },
    "Review",
  );
  const yours = () => answersTo(entry).turns[turn.turn - 1];

  function showSaved() {
    const words = yours() && [yours().label, ...(yours().signals ?? []).map(spaced)].filter(Boolean).join(", ");
    saved.textContent = yours() ? `✓ Your answer: ${words || "no signal"}` : "";
  }
  function save() {
    const ticked = [...form.querySelectorAll("input:checked")].map((box) => box.value);
    // A loaded file may have signals that this model lacks, and so the form too.
    const others = yours()?.signals?.filter((name) => !signalsFor(turn).some((signal) => signal.name === name));
    const answer = {
      label: form.querySelector("select")?.value ?? yours()?.label,
      signals: settings.signals.length ? [...ticked, ...(others ?? [])] : others,
    };
    changeAnswers(entry, ({ turns }) => (turns[turn.turn - 1] = answer));
    showSaved();
  }
  function forget() {
    changeAnswers(entry, ({ turns }) => (turns[turn.turn - 1] = null));
    showSaved();
  }
  function setOpen(isOpen) {
    form.hidden = !isOpen;
    opener.setAttribute("aria-expanded", isOpen);
    if (!isOpen) return opener.focus();
    const [label, signals] = [yours()?.label ?? turn.emotion, yours()?.signals ?? turn.signals ?? []];
    const box = ({ name }) =>
      html(
        "label",
        {},
        html("input", { type: "checkbox", value: name, checked: signals.includes(name) && "" }),
        spaced(name),
      );
    const closing = (action) => () => (action(), setOpen(false));
    refill(
      form,
      html("legend", {}, `Turn ${turn.turn} shows`),
      hasLabel(turn) &&
        html(
          "select",
          { "aria-label": "Emotion" },
          [...new Set([...settings.labels, label ?? settings.labels[0]])].map((name) =>
            option(name, label ?? "neutral"),
          ),
        ),
      signalsFor(turn).map(box),
      button({ onclick: closing(save) }, "Confirm"),
      button({ onclick: closing(forget) }, "Leave unanswered"),
    );
    form.querySelector("select, input, button").focus();
  }

  opener.addEventListener("click", () => setOpen(form.hidden));
  form.addEventListener("change", save);
  form.addEventListener("keydown", (event) => {
    if (event.key !== "Escape") return;
    event.stopPropagation();
    setOpen(false);
  });
  showSaved();
  return { opener, form, saved };
}

function ratingForm(entry) {
  const choice = ({ name, scale, classes }) => {
    const [stated] = [new Map(Object.entries(answersTo(entry).ratings)).get(name)].flat();
    const given = (classes ?? scale).find((value) => String(value) === String(stated)) ?? stated ?? "";
    const values = [...new Set(["", ...(classes ?? scale), given])];
    const onchange = ({ target }) => {
      const value = target.selectedIndex ? [values[target.selectedIndex]] : null;
      changeAnswers(entry, (sheet) => (sheet.ratings = { ...sheet.ratings, [name]: value }));
    };
    const end = (score) => (score === Math.min(...scale) ? " (worst)" : score === Math.max(...scale) ? " (best)" : "");
    const words = (value) => (value === "" ? "–" : classes ? spaced(value) : `${value}${end(value)}`);
    const options = values.map((value) => option(value, given, words(value)));
    return html("label", {}, html("bdi", {}, name), html("select", { name, onchange }, options));
  };
  const known = turnsAnswered(entry);
  return html(
    "fieldset",
    { class: "correction rating" },
    html("legend", {}, "Your rating of this conversation"),
    RATED.map(choice),
    isRated(answersTo(entry)) &&
      known < entry.turns.length &&
      note(`You rated it when it had ${counted(known, "turn")}. Check that it still holds.`),
  );
}

// An answer teaches most where the model is least sure. One turn a conversation spreads the reader's time.
function drawWorthChecking() {
  const given = new Map(readable.map((entry) => [entry, answersTo(entry)]));
  const mostDoubtful = (entry) =>
    entry.turns
      .filter((turn) => turn.doubt > 0 && !given.get(entry).turns[turn.turn - 1])
      .sort((a, b) => b.doubt - a.doubt)
      .slice(0, 1)
      .map((turn) => ({ entry, turn }));
  const turns = readable.flatMap(mostDoubtful).sort((a, b) => b.turn.doubt - a.turn.doubt);
  const distance = (entry) => Math.abs(entry.badness - settings.threshold);
  const chats = readable.filter((entry) => entry.badness !== null && !isRated(given.get(entry)));
  chats.sort((a, b) => distance(a) - distance(b));
  const item = (entry, name, words, turn) =>
    html(
      "li",
      {},
      button(
        { onclick: () => openEntry(entry, turn) },
        html("b", {}, html("bdi", {}, name)),
        " ",
        html("bdi", {}, words),
      ),
    );
  refill(
    byId("turns-to-check"),
    turns
      .slice(0, TO_CHECK)
      .map(({ entry, turn }) => item(entry, `${entry.id}, turn ${turn.turn}`, turn.text.slice(0, 200), turn.turn)),
  );
  refill(
    byId("chats-to-check"),
    chats.slice(0, TO_CHECK).map((entry) => item(entry, entry.id, entry.reason)),
  );
}

async function loadChosenFiles(input) {
  const outcomes = [];
  for (const file of input.files) {
    try {
      outcomes.push(
        `Loaded ${counted(loadFile(textIn(await file.arrayBuffer()), file.lastModified), "conversation")} from ${file.name}.`,
      );
    } catch (error) {
      outcomes.push(`Nothing was loaded from ${file.name}. ${error.message} Choose a file that a report downloaded.`);
    }
  }
  input.value = "";
  byId("load-outcome").textContent = outcomes.join(" ");
  draw();
  drawAnswers();
}

function whatADownloadLacks() {
  const unsaved = answers.elsewhere.filter((draft) => draft.time === null).length;
  const saved = answers.loaded.length ? 0 : answers.elsewhere.length - unsaved;
  const others = (count) => `answers to ${counted(count, "other conversation")}`;
  return [
    unsaved &&
      `This browser has ${others(unsaved)} that were never downloaded. Download them from their report, and load that file here.`,
    saved && `An earlier file has ${others(saved)}. To have them in this download, first load that file.`,
  ]
    .filter(Boolean)
    .join(" ");
}

function drawAnswers() {
  if (!byId("corrections")) return;
  const records = allRecords();
  const turns = records.reduce((sum, sheet) => sum + sheet.turns.filter(Boolean).length, 0);
  const outside = answers.loaded.length - answers.fromFile.size;
  const isUnsaved = [...answers.drafts.values()].some((draft) => draft.time === null);
  byId("answered").textContent = [
    `${counted(turns, "turn")} answered, ${counted(records.filter(isRated).length, "conversation")} rated.`,
    outside && `The download also keeps ${counted(outside, "loaded conversation")} with no transcript here.`,
    isUnsaved && records.length && "Not downloaded yet.",
    !answers.canKeep && "This browser cannot keep them, so download them before you leave.",
  ]
    .filter(Boolean)
    .join(" ");
  byId("elsewhere").textContent = whatADownloadLacks();
  byId("download").disabled = !records.length;
  const answered = new Set(readable.filter(isAnswered));
  byId("only-answered").hidden = !answered.size && !view.filters.answered;
  byId("only-answered").textContent = `✓ Answered (${number(answered.size)})`;
  for (const row of byId("list").querySelectorAll(".entry")) {
    row.querySelector(".yours").hidden = !answered.has(entries[row.dataset.place]);
  }
  drawWorthChecking();
}
