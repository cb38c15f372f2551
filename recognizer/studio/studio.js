// What each control does. The server holds the state; `ui` is only what this tab is doing.

import { Microphone } from "./microphone.js";
import * as view from "./view.js";

const { $, announce, counted, quoted } = view;
const ui = { word: null, busy: null, live: null, series: false, allTakes: false, result: null, wav: null };
const player = new Audio();
let state = null;
let microphone = null;
let lastChange = Promise.resolve();

const draw = () => view.draw(state, ui, act);
const pause = () => Number($("pause").value);
const sleep = (milliseconds) => new Promise((resolve) => setTimeout(resolve, milliseconds));

async function request(method, path, query = {}, body = null) {
  const response = await fetch(`api/${path}?${new URLSearchParams(query)}`, { method, body }).catch(() => {
    throw new Error("The studio has stopped. Start it again: every saved take is still there.");
  });
  if (response.ok) return response;
  const { error = `the studio answered ${response.status}` } = await response.json().catch(() => ({}));
  throw new Error(view.sentence(error));
}

const ask = async (...call) => (await request(...call)).json();

/** Make a call that answers with the new state, and draw it. Calls queue, so no answer is stale. */
async function change(...call) {
  const answer = lastChange.then(() => ask(...call));
  lastChange = answer.catch(() => {});
  state = await answer;
  if (!state.words.some(({ word }) => word === ui.word)) ui.word = state.words[0]?.word ?? null;
  draw();
}

/** Run `use` with the microphone open. `kind` is "record" or "try". */
async function withMicrophone(kind, use) {
  if (ui.busy) return;
  player.pause();
  ui.busy = kind;
  microphone = new Microphone();
  draw();
  try {
    await microphone.open((level) => view.drawLevel(kind, level));
    await use();
  } finally {
    microphone.close();
    view.drawLevel(kind, -Infinity);
    Object.assign(ui, { busy: null, live: null, series: false });
    draw();
  }
}

async function hear(eager) {
  ui.live = ui.busy;
  draw();
  const wav = await microphone.next(pause(), eager);
  ui.live = null;
  draw();
  return wav;
}

async function recordTake(word, replaces) {
  ui.word = word;
  announce(`Say ${quoted(word)}`);
  const wav = await hear(!ui.series);
  if (!wav) return announce("Stopped.");
  await change("POST", "takes", replaces ? { word, replaces } : { word }, wav);
  const { takes } = state.words.find((entry) => entry.word === word);
  announce(`Saved. ${quoted(word)} has ${counted(takes.length, "take")}.`);
}

/** Prompt the words in turn: takes said back to back sound more alike than they will in use. */
async function recordAll() {
  const fewest = () =>
    state.words.filter(({ isWord }) => isWord).sort((a, b) => a.takes.length - b.takes.length)[0];
  const goal = Math.max(view.ENOUGH_TAKES, fewest()?.takes.length + 1);
  while (!microphone.ending && fewest()?.takes.length < goal) {
    await recordTake(fewest().word);
    if (!microphone.ending) await sleep(300);
  }
  if (!microphone.ending) announce(`Every word has ${goal} takes. Now train.`);
}

async function tryWords() {
  announce("Listening");
  do {
    const wav = await hear(!$("hands-free").checked);
    if (!wav) return announce("Stopped.");
    const result = await ask("POST", "recognize", { pause: pause() || 20 }, wav);
    Object.assign(ui, { result, wav });
    view.offerCorrection(state, result);
    announce(`${result.word === null ? "No word" : `Heard ${quoted(result.word)}`}. ${view.heardNote(result)}`);
  } while ($("hands-free").checked && !microphone.ending);
}

async function followTraining(status) {
  while (status.running) {
    view.drawTraining(status);
    await sleep(150);
    status = await ask("GET", "training").finally(() => view.drawTraining({ running: false }));
  }
  await change("GET", "state");
  if (status.error) throw new Error(view.sentence(status.error));
  announce(`${$("model").textContent} ${view.verdict(state)}`);
}

const act = {
  select(word) {
    if (ui.busy === "record") microphone.end("cancel");
    Object.assign(ui, { word, allTakes: false });
    draw();
  },
  async play(id) {
    if (ui.busy) microphone.end("cancel"); // Or it would record the loudspeaker.
    const wav = await (await request("GET", `takes/${id}`)).blob();
    URL.revokeObjectURL(player.src);
    player.src = URL.createObjectURL(wav);
    await player.play().catch((error) => {
      if (error.name !== "AbortError") throw error; // Another take began to play.
    });
  },
  redo(id, word) {
    $("record").focus(); // It is about to become Stop.
    return withMicrophone("record", () => recordTake(word, id));
  },
  async delete(id) {
    await change("DELETE", `takes/${id}`);
    announce("Take deleted. You can restore it from Deleted, under Words.");
  },
  async move(id, word) {
    await change("POST", "takes", { word, replaces: id }, await (await request("GET", `takes/${id}`)).blob());
    announce(`Moved to ${quoted(word)}.`);
  },
  async restore(id, word) {
    await change("POST", `deleted/${id}/restore`);
    if (!state.deleted.length) $("words-title").focus();
    announce(`Restored to ${quoted(word)}.`);
  },
};

function onPress(id, handle) {
  $(id).onclick = () => ($(id).ariaDisabled === "true" ? null : handle());
}

function onSubmit(id, handle) {
  $(id).onsubmit = (event) => {
    event.preventDefault();
    return handle();
  };
}

onSubmit("add-word", async () => {
  const word = $("new-word").value;
  $("new-word").value = "";
  await change("POST", "words", { word }).catch((error) => {
    $("new-word").value ||= word;
    throw error;
  });
  announce(`Added ${quoted(state.word)}.`);
  act.select(state.word);
});

onSubmit("correct", async () => {
  const { wav } = ui;
  const word = $("meant").value;
  if (!wav) return;
  ui.wav = null; // A second press must not save it twice.
  await change("POST", "takes", { word }, wav).catch((error) => {
    ui.wav ??= wav;
    throw error;
  });
  $("correct").hidden = !ui.wav;
  $("train").focus();
  announce(`Saved as a take of ${quoted(word)}. Train again to learn from it.`);
});

onPress("record", () => {
  if (ui.busy) return microphone.end(ui.series ? "next" : "stop");
  return withMicrophone("record", () => recordTake(ui.word));
});

onPress("record-all", () => {
  if (ui.busy) return microphone.end(ui.series ? "stop" : "cancel");
  ui.series = true;
  return withMicrophone("record", recordAll);
});

onPress("try", () => (ui.busy ? microphone.end("stop") : withMicrophone("try", tryWords)));

onPress("train", async () => {
  announce(state.model ? "Training…" : "Training… The first time takes longer.");
  await followTraining(await ask("POST", "training"));
});

onPress("remove-word", async () => {
  const { word } = ui;
  if (ui.busy) microphone.end("cancel");
  await change("DELETE", "words", { word });
  ($(`word-${ui.word}`) ?? $("new-word")).focus();
  announce(`Removed ${quoted(word)}. Its takes are in Deleted.`);
});

onPress("all-takes", () => {
  ui.allTakes = !ui.allTakes;
  draw();
});

$("pause").value = localStorage.getItem("pause") ?? $("pause").value;
$("pause").onchange = () => localStorage.setItem("pause", $("pause").value);
// An unsteady hand presses twice, and the second press would stop a take or delete the next one.
addEventListener("click", (event) => event.detail > 1 && event.stopPropagation(), { capture: true });
addEventListener("keydown", (event) => event.repeat && event.key === "Enter" && event.preventDefault());
addEventListener("keydown", ({ key }) => key === "Escape" && ui.busy && microphone.end("cancel"));
// Every action is a promise, so this is where each failure is told.
addEventListener("unhandledrejection", (event) => announce(event.reason.message, true));

change("GET", "state").then(() => state.training.running && followTraining(state.training));
