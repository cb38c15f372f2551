// Draw the state.

import { $, fill, fillBar, setText } from "./elements.js";
import { drawDeleted, drawFindings, drawTakes, drawWords } from "./lists.js";
import { ENOUGH_TAKES, OTHER, realWords, store, takesOf, ui } from "./store.js";
import { counted, modelNote, shown, verdict, worded } from "./wording.js";

const OPENING = "Opening the microphone. If the browser asks, allow it.";
const ENCODERS = { "built-in": "Built in: quick and small", "whisper-tiny": "Whisper tiny", "whisper-base": "Whisper base, the most accurate" };

/** Show a peak level, from 70 dB under full scale. */
export function drawLevel(decibels) {
  const bar = $(ui.busy === "try" ? "try-level" : "record-level");
  fillBar(bar, 1 + decibels / 70).classList.toggle("clipping", decibels > -1);
}

let fading;
export function announce(text, isProblem = false) {
  $("status").textContent = isProblem ? "" : text;
  $("alert").textContent = isProblem ? text : "";
  clearTimeout(fading);
  fading = setTimeout(() => ($("status").textContent = ""), 8000);
}

/** Offer some words, with none chosen beforehand. A choice that has been made stays. */
export function offer(id, words) {
  const chosen = $(id).value;
  fill(id, words, () => [new Option("Choose…", ""), ...words.map((word) => new Option(shown(word), word))]);
  $(id).value = words.includes(chosen) ? chosen : "";
}

export const isCorrecting = () => !$("correct").hidden && ($("meant").value !== "" || document.activeElement === $("meant"));

export function drawTraining({ running, stage, share }) {
  $("training").hidden = !running;
  $("train").ariaDisabled = running;
  $("verdict").hidden = running;
  if (!running) return;
  setText("training-stage", `${stage}…`);
  fillBar($("progress"), share);
}

function cue({ isListed }) {
  const { busy, phase, word } = ui;
  if (busy && busy !== "try") {
    const live = busy === "room" ? "Recording the room. Press Stop after half a minute." : word === OTHER ? "Recording. Make a sound to ignore." : "Recording. Say:";
    return { opening: OPENING, live, heard: "Heard you. Still recording…", saving: "Saving…" }[phase];
  }
  if (isListed) return "A table lists this corpus, so its takes cannot be changed here.";
  if (word === null) return "Add a word to begin";
  if (word === OTHER) return "Other words, talk and noises that the model should ignore";
  const { length } = takesOf(word);
  return length < ENOUGH_TAKES ? `${length} of ${ENOUGH_TAKES} takes` : "Enough takes to train";
}

/** Buttons are never `disabled`: that would drop the keyboard's focus. */
function drawButtons({ model, isListed }) {
  const { busy, word } = ui;
  const isOther = word === OTHER;
  const idle = ["Record a take", isOther ? "Record the room" : "Record all words"];
  const [first, second] = { take: ["Stop", "Cancel"], room: ["Cancel", "Stop"], series: ["Next word", "Stop"] }[busy] ?? idle;
  for (const [id, text] of [["record", first], ["record-more", second], ["try", busy === "try" ? "Stop" : "Say a word"]]) {
    setText(id, text);
    $(id).classList.toggle("stop", text === "Stop");
    $(id).ariaDisabled = id === "try" ? !model || (busy !== null && busy !== "try") : word === null || isListed || busy === "try";
  }
  $("add-word").hidden = isListed;
  $("word-actions").hidden = isListed || isOther || word === null;
  $("words-hint").hidden = realWords().length > 2;
  $("download").hidden = !model;
}

function drawModel(state) {
  const { downloads, settings, findings } = state;
  setText("model", modelNote(state, ENOUGH_TAKES));
  setText("verdict-link", verdict(state));
  $("verdict-link").toggleAttribute("href", findings.length > 0);
  if (findings.length) $("verdict-link").href = "#findings-title";
  fill("encoder", downloads, () => Object.entries(ENCODERS).map(([name, text]) =>
    new Option(downloads[name] ? `${text}: downloads ${downloads[name]} MB` : text, name)));
  for (const [name, value] of Object.entries(settings)) $(name).value = value;
}

function drawAnswer({ model, words, isListed }) {
  const { answer, busy, phase } = ui;
  const [heard, note] = answer ? worded(answer) : ["…", model ? "Your word will appear here" : "Train a model first"];
  const listening = isCorrecting() ? "Paused while you correct this" : answer ? `${note} · still listening` : "Listening";
  setText("heard", heard);
  setText("heard-note", busy !== "try" ? note : phase === "opening" ? OPENING : listening);
  $("correct").hidden = !answer?.wav || isListed;
  offer("meant", words.map(({ word }) => word));
}

function drawTrouble() {
  const { offline, unsaved: { count, cause } } = ui;
  const away = offline ? "The studio has stopped. Start it again, and this page will carry on. " : "";
  const kept = count ? `${counted(count, "take")} not saved yet, and kept in this browser. ${cause}` : "";
  const advice = offline && ["take", "series"].includes(ui.busy) ? "Press Stop to end this take: it will be kept. " : "";
  $("trouble").hidden = !away && !kept;
  setText("trouble-text", away + advice + kept);
  $("discard").hidden = !count;
}

export function draw(act) {
  const { state } = store;
  drawTrouble();
  if (!state) return;
  const isLive = ["live", "heard"].includes(ui.phase);
  setText("folder", state.folder);
  setText("cue", cue(state));
  setText("prompt", ui.word === null ? "…" : shown(ui.word));
  $("record-stage").classList.toggle("live", isLive && ui.busy !== "try");
  $("try-stage").classList.toggle("live", isLive && ui.busy === "try");
  for (const part of [drawWords, drawDeleted, drawTakes, drawFindings, drawButtons, drawModel, drawAnswer]) part(state, act);
}
