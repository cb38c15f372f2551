// Draw the state. Words and file names only ever enter the page as text.

export const $ = (id) => document.getElementById(id);
export const OTHER = "_unknown_";
export const ENOUGH_TAKES = 5;
const SHOWN_TAKES = 8;
const SHOWN_FINDINGS = 50;
const HEADINGS = {
  unreadable: "Unreadable",
  silent: "No speech",
  short: "Too short",
  mislabelled: "Wrong word?",
  odd: "Unusual",
  duplicate: "A copy",
  clipped: "Too loud",
  alike: "Too alike",
  few: "Needs more takes",
};

export const counted = (count, noun) => `${count} ${noun}${count === 1 ? "" : "s"}`;
export const shown = (word) => (word === OTHER ? "Other sounds" : word);
/** Quote a word, and isolate its direction so that it cannot reorder the sentence around it. */
export const quoted = (word) => `“\u2068${shown(word)}\u2069”`;
export const sentence = (text) => text[0].toUpperCase() + text.slice(1).replace(/\.?$/, ".");
const takeName = (name) => name.replace(/^take-0*(\d+)\.wav$/, "Take $1");

function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

function action(text, about, id, onclick) {
  return element("button", { className: "plain", id, onclick, ariaLabel: `${text} ${about}` }, text);
}

/** Replace a list's items, and keep the keyboard's place: the same control, or the nearest. */
function fill(id, items) {
  const list = $(id);
  const focused = document.activeElement;
  const place = [...list.children].findIndex((item) => item.contains(focused));
  list.replaceChildren(...items);
  if (place < 0) return;
  const near = items[Math.min(place, items.length - 1)]?.querySelector("button, input");
  ($(focused.id) ?? near ?? list.closest("section").querySelector("h2")).focus();
}

function fillBar(bar, share) {
  bar.ariaValueNow = Math.round(100 * Math.min(Math.max(share, 0), 1));
  bar.style.setProperty("--fill", `${bar.ariaValueNow}%`);
  return bar;
}

/** Show a peak level, from 70 dB under full scale. */
export function drawLevel(kind, decibels) {
  fillBar($(`${kind}-level`), 1 + decibels / 70).classList.toggle("clipping", decibels > -1);
}

let fading;
export function announce(text, isProblem = false) {
  $("status").textContent = isProblem ? "" : text;
  $("alert").textContent = isProblem ? text : "";
  clearTimeout(fading);
  fading = setTimeout(() => ($("status").textContent = ""), 8000);
}

function drawWords({ words, deleted }, ui, act) {
  fill("words", words.map(({ word, takes }) => {
    const checked = word === ui.word;
    const radio = { type: "radio", name: "word", id: `word-${word}`, checked, onchange: () => act.select(word) };
    return element("label", { className: "word" },
      element("input", radio),
      element("bdi", {}, shown(word)), " ",
      element("span", { className: "soft" }, counted(takes.length, "take")));
  }));
  $("words-hint").hidden = words.length > 2;
  $("remove-word").hidden = !words.length;
  $("remove-word").ariaLabel = `Remove this word, ${quoted(ui.word)}`;
  fill("deleted", deleted.map(({ id, word, names }) => {
    const about = `${quoted(word)}, ${names.length > 1 ? counted(names.length, "take") : takeName(names[0])}`;
    return element("li", {}, element("span", {}, about), action("Restore", about, `restore-${id}`, () => act.restore(id, word)));
  }));
  $("bin").hidden = !deleted.length;
  $("bin-title").textContent = `Deleted (${deleted.length})`;
}

function takeActions(list, take, word, act) {
  const about = `${takeName(take.name)} of ${quoted(word)}`;
  return ["Play", "Redo", "Delete"].map((text) =>
    action(text, about, `${list}-${text}-${take.id}`, () => act[text.toLowerCase()](take.id, word)));
}

function drawTakes({ words, findings }, ui, act) {
  const takes = words.find(({ word }) => word === ui.word)?.takes ?? [];
  const live = ui.live === "record";
  let cue = takes.length < ENOUGH_TAKES ? `${takes.length} of ${ENOUGH_TAKES} takes` : "Enough takes to train";
  if (ui.word === null) cue = "Add a word to begin";
  $("cue").textContent = live ? "Recording. Say:" : cue;
  $("prompt").textContent = ui.word === null ? "…" : shown(ui.word);
  $("record-stage").classList.toggle("live", live);
  const kinds = new Map(findings.toReversed().map(({ take, kind }) => [take, kind]));
  fill("takes", takes.toReversed().slice(0, ui.allTakes ? Infinity : SHOWN_TAKES).map((take) => {
    const flag = element("span", { className: "warn" }, HEADINGS[kinds.get(take.id)] ?? "");
    const name = element("span", {}, element("bdi", {}, takeName(take.name)), " ", flag);
    return element("li", {}, name, ...takeActions("takes", take, ui.word, act));
  }));
  $("all-takes").hidden = takes.length <= SHOWN_TAKES;
  $("all-takes").textContent = ui.allTakes ? "Show only the latest" : `Show all ${takes.length} takes`;
}

export function verdict({ model, findings }) {
  if (findings.length) return `The check found ${counted(findings.length, "thing")} to look at.`;
  return model?.current ? "The check found nothing to fix." : "";
}

function drawModel(state, act) {
  const { model, findings, words } = state;
  let text = `${ENOUGH_TAKES} takes of each word are a good start.`;
  if (model) {
    const missing = words.filter(({ word, isWord }) => isWord && !model.words.includes(word));
    text = `Trained ${counted(model.words.length, "word")} on ${counted(model.takes, "take")}.`;
    if (missing.length) text += ` Not yet learned: ${missing.map(({ word }) => quoted(word)).join(", ")}.`;
    if (!model.current) text += " The takes have changed since, so train again.";
  }
  $("model").textContent = text;
  $("download").hidden = !model;
  $("verdict").textContent = verdict(state);
  fill("findings", findings.slice(0, SHOWN_FINDINGS).map(({ kind, word, take: id, other, message }, at) => {
    const take = words.find((entry) => entry.word === word)?.takes.find((own) => own.id === id);
    const about = take ? `${takeName(take.name)} of ${quoted(word)}` : quoted(word);
    const requoted = [word, other ?? word].reduce((text, name) => text.split(`'${name}'`).join(quoted(name)), message);
    const heading = element("strong", { className: "warn" }, HEADINGS[kind]);
    const text = element("p", {}, heading, element("br", {}), `${about}: ${requoted}.`);
    const item = element("li", {}, text, ...(take ? takeActions(`finding-${at}`, take, word, act) : []));
    if (take && kind === "mislabelled") {
      item.append(action(`Move to ${quoted(other)}`, `(${about})`, `move-${id}`, () => act.move(id, other)));
    }
    return item;
  }));
}

export function drawTraining({ running, stage, done, total }) {
  $("training").hidden = !running;
  $("train").ariaDisabled = running;
  if (!running) return;
  $("training-stage").textContent = `${stage}…`;
  fillBar($("progress"), done / total);
}

/** Buttons are never `disabled`: that would drop the keyboard's focus. */
function drawButtons({ model }, ui) {
  const recording = ui.busy === "record";
  const stopper = ui.busy === "try" ? "try" : recording && (ui.series ? "record-all" : "record");
  const labels = {
    record: recording && ui.series ? "Next word" : "Record a take",
    "record-all": recording ? "Cancel" : "Record all words",
    try: "Say a word",
  };
  for (const [id, text] of Object.entries(labels)) {
    $(id).textContent = id === stopper ? "Stop" : text;
    $(id).classList.toggle("stop", id === stopper);
    $(id).ariaDisabled = id === "try" ? !model || recording : ui.word === null || ui.busy === "try";
  }
}

export function heardNote({ word, reason, confidence }) {
  if (word !== null) return `${Math.round(100 * confidence)}% sure`;
  // The full reasons speak of thresholds and commands that the page does not have.
  return sentence(reason.split(/[:;]/)[0]);
}

function drawResult({ model }, { result, live }) {
  $("try-stage").classList.toggle("live", live === "try");
  $("heard").textContent = result ? (result.word ?? "No word") : "…";
  const idle = model ? "Your word will appear here" : "Train a model first";
  const note = result ? heardNote(result) : idle;
  $("heard-note").textContent = live === "try" ? `Listening${result ? `. Last word: ${note}` : ""}` : note;
  $("closest").hidden = !result?.candidates.length;
  fill("candidates", (result?.candidates ?? []).map(({ word, probability }) =>
    element("li", {},
      element("span", {}, element("bdi", {}, word)),
      fillBar(element("div", { className: "bar", ariaHidden: true }), probability),
      element("span", {}, `${Math.round(100 * probability)}%`))));
}

/** Offer every word as a correction, the likeliest first. */
export function offerCorrection({ words }, result) {
  const likely = result.candidates.map(({ word }) => word).filter((word) => word !== result.word);
  const known = words.filter(({ isWord }) => isWord).map(({ word }) => word);
  const choices = new Set([...likely.filter((word) => known.includes(word)), ...known]);
  const options = [...choices].map((word) => new Option(word, word));
  $("meant").replaceChildren(...options, new Option("None of my words", OTHER));
  $("correct").hidden = !result.candidates.length;
}

export function draw(state, ui, act) {
  $("folder").textContent = state.folder;
  drawWords(state, ui, act);
  drawTakes(state, ui, act);
  drawModel(state, act);
  drawButtons(state, ui);
  drawResult(state, ui);
}
