// Takes. Each is all that the microphone heard; the server only says when it is over.

import { FRAMES_A_SECOND } from "./microphone.js";
import * as outbox from "./outbox.js";
import { ask } from "./server.js";
import { ENOUGH_TAKES, OTHER, ROOM, realWords, takesOf, ui, update } from "./store.js";
import { announce } from "./view.js";
import { counted, quoted } from "./wording.js";

const LONGEST_SECONDS = 60;
const TRAILING_MILLISECONDS = 200; // Sound that was made before a press arrives after it.

/** Pass the take on to the server, until it has ended. A server that was away gets it all anew. */
async function follow(microphone, first, query, take) {
  let stream = null;
  let sent = first;
  while (!take.isOver) {
    const until = microphone.now;
    try {
      stream ??= await ask("POST", "streams/take", { ...query, rate: microphone.rate });
      const { heard, ended } = await ask("PUT", `streams/${stream}`, {}, microphone.samples(sent, until));
      if (!take.isOver && heard && ui.phase === "live") update({ phase: "heard" });
      take.isOver ||= ended;
      sent = until;
    } catch {
      [stream, sent] = [null, first];
    }
    await microphone.wait(stream ? 100 : 1000).catch(() => (take.isOver = true));
  }
}

/** Resolve to whether a take was saved. A `pause` of 0 leaves its end to the user. */
export async function recordTake(microphone, word, pause, replaces) {
  const first = microphone.now;
  const take = { isOver: false };
  const isFull = () => microphone.now - first >= LONGEST_SECONDS * FRAMES_A_SECOND;
  microphone.forgetBefore(first);
  update({ word: word === ROOM ? OTHER : word, phase: "live" });
  if (pause) follow(microphone, first, { pause, any_sound: word === OTHER }, take);
  try {
    do await microphone.wait(20);
    while (!take.isOver && !microphone.ending && !isFull());
  } finally {
    take.isOver = true;
  }
  const limit = isFull() ? `The recording reached its limit of ${LONGEST_SECONDS} seconds. ` : "";
  if (limit) microphone.ending ??= "stop";
  if (microphone.ending === "cancel") return announce("Cancelled.");
  if (microphone.ending) await microphone.wait(TRAILING_MILLISECONDS);
  update({ phase: "saving" });
  if (!(await outbox.save({ word, ...(replaces && { replaces }) }, microphone.wav(first, microphone.now)))) {
    return announce("");
  }
  announce(`${limit}Saved. ${quoted(word)} has ${counted(takesOf(word === ROOM ? OTHER : word).length, "take")}.`);
  return true;
}

/** Prompt the words in turn: takes said back to back sound more alike than they will in use. */
export async function recordAll(microphone, pause) {
  const turns = new Map(); // When each word was last asked for.
  const lacking = (goal) => realWords().filter(({ takes }) => takes.length < goal).map(({ word }) => word);
  const goal = Math.max(ENOUGH_TAKES, Math.min(...realWords().map(({ takes }) => takes.length)) + 1);
  // What follows a take too soon would go to the next word, so these wait longer than one alone.
  const patience = pause && Math.max(pause + 1, 2);
  for (let turn = 1; lacking(goal).length; turn++) {
    const sooner = (a, b) => (turns.get(a) ?? 0) - (turns.get(b) ?? 0) || takesOf(a).length - takesOf(b).length;
    const [word] = lacking(goal).sort(sooner);
    turns.set(word, turn);
    try {
      if (!(await recordTake(microphone, word, patience))) return;
    } catch (error) {
      if (!error.isRefusal) throw error;
      announce(microphone.ending === "stop" ? "Stopped." : `No word was heard for ${quoted(word)}. It will come again.`);
    }
    if (microphone.ending === "next") microphone.ending = null;
    if (microphone.ending) return;
  }
  announce(`Every word has ${goal} takes. Now train.`);
}
