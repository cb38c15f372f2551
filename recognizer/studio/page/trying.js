// Try the model. The server listens as `recognizer listen` does.

import { $ } from "./elements.js";
import { FRAMES_A_SECOND } from "./microphone.js";
import { ask } from "./server.js";
import { update } from "./store.js";
import { announce, isCorrecting } from "./view.js";
import { worded } from "./wording.js";

const MARGIN_SECONDS = 0.3; // Around a sound that may become a take.
const KEPT_SECONDS = 30;

export async function tryWords(microphone) {
  const first = microphone.now;
  const frameAt = (seconds) => first + Math.round(seconds * FRAMES_A_SECOND);
  const stream = await ask("POST", "streams/try", { rate: microphone.rate });
  let [sent, shownUntil, last] = [first, null, false];
  update({ phase: "live" });
  while (!last && microphone.ending !== "cancel") {
    await microphone.wait(100);
    const until = microphone.now;
    last = microphone.ending !== null;
    const { answers } = await ask("PUT", `streams/${stream}`, { last }, microphone.samples(sent, until));
    // Nothing replaces the sound that is being corrected.
    for (const answer of isCorrecting() ? [] : answers) {
      const from = Math.max(answer.start - MARGIN_SECONDS, Math.min(shownUntil ?? 0, answer.start));
      shownUntil = answer.end;
      update({ answer: { ...answer, wav: microphone.wav(frameAt(from), frameAt(answer.end + MARGIN_SECONDS)) } });
      announce(worded(answer).join(". "));
      if (!$("hands-free").checked) return;
    }
    sent = until;
    microphone.forgetBefore(sent - KEPT_SECONDS * FRAMES_A_SECOND);
  }
  announce(shownUntil === null ? "Stopped. No speech was heard." : "Stopped.");
}
