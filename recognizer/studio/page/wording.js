// How the page names things.

import { OTHER, ROOM, realWords } from "./store.js";

export const NONE = "None of my words";
export const HEADINGS = {
  unreadable: "Unreadable",
  silent: "No speech",
  short: "Too short",
  long: "Too long",
  mislabelled: "Wrong word?",
  odd: "Unusual",
  duplicate: "A copy",
  clipped: "Too loud",
  alike: "Too alike",
  few: "Needs more takes",
};

export const counted = (count, noun) => `${count} ${noun}${count === 1 ? "" : "s"}`;
export const shown = (word) => ([OTHER, ROOM, "_silence_"].includes(word) ? NONE : word);
/** Quote a word, and isolate its direction so that it cannot reorder the sentence around it. */
export const quoted = (word) => `“\u2068${shown(word)}\u2069”`;
export const sentence = (text) => text[0].toUpperCase() + text.slice(1).replace(/\.?$/, ".");

export function takeName({ name, start, word }) {
  const own = name.replace(/^take-0*(\d+)\.\w+$/, word === ROOM ? "Room $1" : "Take $1");
  return start === null ? own : `${own} at ${start.toFixed(1)} s`;
}

/** Return an answer under Try, and a line about it. */
export function worded({ kind, word }) {
  const isGone = !realWords().some((entry) => entry.word === word);
  if (kind === "word" && isGone) return ["A former word", "You removed or renamed it. Train again."];
  if (kind === "word") return [word, "Recognized"];
  if (kind === "unknown") return [NONE, "It sounds like a take that you saved there"];
  if (kind === "doubt" && !isGone) return [NONE, `Nearest to ${quoted(word)}, but not near enough`];
  return [NONE, "Speech, but unlike your takes"];
}

export function verdict({ model, findings }) {
  if (findings.length) return `The check found ${counted(findings.length, "thing")} to look at.`;
  return model?.current ? "The check found nothing to fix." : "";
}

export function modelNote({ model, damage, settings }, enough) {
  if (damage) return `The saved model cannot be used: it ${damage}. Train again.`;
  if (!model) return `${enough} takes of each word are a good start.`;
  const missing = realWords().filter(({ word }) => !model.words.includes(word)).map(({ word }) => quoted(word));
  const more = missing.length > 3 ? ` and ${missing.length - 3} more` : "";
  let text = `Trained ${counted(model.words.length, "word")} on ${counted(model.takes, "take")}.`;
  if (missing.length) text += ` Not yet learned: ${missing.slice(0, 3).join(", ")}${more}.`;
  if (!model.current) return `${text} The takes have changed since, so train again.`;
  return model.encoder === settings.encoder ? text : `${text} Train again to use the chosen encoder.`;
}
