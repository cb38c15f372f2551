// What each control does.

import { $ } from "./elements.js";
import { end, isRecording, withMicrophone } from "./microphone.js";
import * as outbox from "./outbox.js";
import { recordAll, recordTake } from "./recording.js";
import { Offline, ask, change, request } from "./server.js";
import { OTHER, ROOM, select, sleep, store, ui, update } from "./store.js";
import { tryWords } from "./trying.js";
import { announce, draw, drawTraining, offer } from "./view.js";
import { counted, quoted, sentence, shown, takeName, verdict } from "./wording.js";

const player = new Audio();
const pause = () => Number($("pause").value);
let isChanging = false;
let turn = 0; // Counts the presses that take the loudspeaker or the microphone.

/** Ignore a press that comes while the last one is still being carried out. */
const once = (handle) => async (...given) => {
  if (isChanging) return;
  isChanging = true;
  await handle(...given).finally(() => (isChanging = false));
};

function listen(busy, use) {
  turn++;
  player.pause();
  announce("");
  return withMicrophone(busy, use);
}

/** Play a sound once it has loaded, unless the user has gone on to another or to recording. */
async function play(loading) {
  const own = ++turn;
  end("cancel"); // Or it would record the loudspeaker.
  const wav = await loading;
  if (own !== turn) return;
  URL.revokeObjectURL(player.src);
  player.src = URL.createObjectURL(wav);
  await player.play().catch((error) => {
    if (error.name !== "AbortError") throw error; // Another take began to play.
  });
}

function saveAs(blob, name) {
  const link = Object.assign(document.createElement("a"), { href: URL.createObjectURL(blob), download: name });
  link.click();
  setTimeout(() => URL.revokeObjectURL(link.href), 60_000);
}

/** Resolve to the value of a dialog's field, or to null if the user thinks again. */
function answerTo(name) {
  const dialog = $(`${name}-dialog`);
  dialog.showModal();
  return new Promise((resolve) => {
    dialog.onclose = () => resolve(null);
    dialog.querySelector("[type=button]").onclick = () => dialog.close();
    onSubmit(`${name}-form`, () => {
      resolve($(`${name}-to`).value);
      dialog.close();
      $("record-title").focus(); // Not the button that opened it, which a second Enter would press.
    });
  });
}

async function followTraining(status) {
  try {
    for (; status.running; status = await ask("GET", "training")) {
      drawTraining(status);
      await sleep(150);
    }
  } finally {
    drawTraining({ running: false });
  }
  const state = await change("GET", "state");
  if (status.error) throw new Error(sentence(status.error));
  announce(`${$("model").textContent} ${verdict(state)}`);
}

const act = {
  select(word) {
    if (isRecording()) end("cancel");
    select(word);
  },
  play: ({ id }) => play(request("GET", `takes/${id}`)),
  redo({ id, word }) {
    $(word === ROOM ? "record-more" : "record").focus(); // It is about to become Stop.
    return listen(word === ROOM ? "room" : "take", (microphone) => recordTake(microphone, word, word === ROOM ? 0 : pause(), id));
  },
  delete: once(async ({ id }) => {
    await change("DELETE", `takes/${id}`);
    announce("Take deleted. You can restore it from Deleted, under Words.");
  }),
  async chooseMove(take) {
    $("move-label").textContent = `Move ${takeName(take)} of ${quoted(take.word)} to`;
    $("move-to").value = "";
    offer("move-to", store.state.words.map(({ word }) => word).filter((word) => shown(word) !== shown(take.word)));
    const word = await answerTo("move");
    if (word) await act.move(take, word);
  },
  move: once(async ({ id }, word) => {
    await change("PUT", `takes/${id}`, { word });
    announce(`Moved to ${quoted(word)}.`);
  }),
  restore: once(async (id, word) => {
    const { deleted } = await change("POST", `deleted/${id}/restore`);
    if (!deleted.length) $("words-title").focus();
    announce(`Restored to ${quoted(word)}.`);
  }),
};

function onPress(id, handle) {
  $(id).onclick = () => ($(id).ariaDisabled === "true" || !store.state ? null : handle());
}

function onSubmit(id, handle) {
  $(id).onsubmit = (event) => {
    event.preventDefault();
    return handle();
  };
}

onSubmit("add-word", async () => {
  const typed = $("new-word").value;
  $("new-word").value = "";
  const { word } = await change("POST", "words", { word: typed }).catch((error) => {
    $("new-word").value ||= typed;
    throw error;
  });
  announce(`Added ${quoted(word)}.`);
  act.select(shown(word) === word ? word : OTHER);
});

onPress("rename-word", async () => {
  const old = ui.word;
  if (isRecording()) end("cancel");
  $("rename-to").value = old;
  $("rename-to").select();
  const to = await answerTo("rename");
  if (to === null || to === old) return;
  const { word } = await change("PUT", "words", { word: old, to });
  select(word);
  announce(`Renamed ${quoted(old)} to ${quoted(word)}.`);
});

onPress("remove-word", once(async () => {
  const { word } = ui;
  const before = store.state.deleted.length;
  if (isRecording()) end("cancel");
  const { deleted } = await change("DELETE", "words", { word });
  $("words-title").focus();
  announce(`Removed ${quoted(word)}.${deleted.length > before ? " Its takes are in Deleted." : ""}`);
}));

onPress("record", () => {
  if (ui.busy) return end({ take: "stop", room: "cancel", series: "next" }[ui.busy]);
  return listen("take", (microphone) => recordTake(microphone, ui.word, pause()));
});

onPress("record-more", () => {
  if (ui.busy) return end(ui.busy === "take" ? "cancel" : "stop");
  if (ui.word === OTHER) return listen("room", (microphone) => recordTake(microphone, ROOM, 0));
  return listen("series", (microphone) => recordAll(microphone, pause()));
});

onPress("try", () => {
  if (ui.busy) return end("stop");
  $("meant").value = "";
  update({ answer: null });
  return listen("try", tryWords);
});

onSubmit("correct", async () => {
  const [{ wav, ...answer }, word] = [ui.answer, $("meant").value];
  if (!wav) return;
  $("meant").value = "";
  $("try-title").focus();
  update({ answer }); // Without its sound, so that a second press cannot save it twice.
  if (await outbox.save({ word }, wav)) announce(`Saved as a take of ${quoted(word)}. Train again to learn from it.`);
});

onPress("train", async () => {
  announce(store.state.model ? "Training…" : "Training… The first time takes longer.");
  await followTraining(await ask("POST", "training"));
});

onPress("download", async () => saveAs(await request("GET", "model"), "words.model"));
onPress("play-heard", () => play(ui.answer.wav));
onPress("all-takes", () => update({ allTakes: !ui.allTakes }));
onPress("discard", outbox.discard);
for (const name of ["encoder", "strictness"]) {
  $(name).onchange = async () => {
    if (ui.busy === "try") end("cancel"); // Its listener has the model as it was.
    await change("PUT", `settings/${name}`, { value: $(name).value }).finally(update);
  };
}
for (const event of ["focus", "blur", "change"]) $("meant").addEventListener(event, () => update());
$("bin").ontoggle = () => update();
$("pause").value = localStorage.getItem("pause") ?? $("pause").value;
$("pause").onchange = () => localStorage.setItem("pause", $("pause").value);
// An unsteady hand presses twice, and the second press would stop a take or delete the next one.
addEventListener("click", (event) => event.detail > 1 && event.stopPropagation(), { capture: true });
addEventListener("keydown", (event) => event.repeat && event.key === "Enter" && event.preventDefault());
addEventListener("keydown", ({ key }) => key === "Escape" && end("cancel"));
addEventListener("beforeunload", (event) => isRecording() && event.preventDefault());
// Every action is a promise, so this is where each failure is told.
addEventListener("unhandledrejection", ({ reason }) => announce(reason instanceof Offline ? "" : reason.message, true));

/** Show the corpus as it is now, and save what could not be saved before. */
async function catchUp() {
  const { training } = await change("GET", "state");
  if (training.running && $("training").hidden) followTraining(training);
  const saved = await outbox.flush();
  if (saved) announce(`Saved ${counted(saved, "waiting take")}.`);
}

store.draw = () => draw(act);
addEventListener("focus", catchUp); // Other tools may have changed the folder.
setInterval(() => (ui.offline || ui.unsaved.count) && catchUp(), 1500);
catchUp();
