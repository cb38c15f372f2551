// Requests to the studio's server.

import { adopt, update } from "./store.js";
import { sentence } from "./wording.js";

/** The page shows this for as long as it is so. */
export class Offline extends Error {
  constructor() {
    super("The studio has stopped.");
    update({ offline: true });
  }
}

export async function request(method, path, query = {}, body = null) {
  let response, content;
  try {
    response = await fetch(`api/${path}?${new URLSearchParams(query)}`, { method, body });
    content = await response.blob();
  } catch {
    throw new Offline();
  }
  if (response.ok) return content;
  const { error = `the studio answered ${response.status}` } = await parsed(content).catch(() => ({}));
  throw Object.assign(new Error(sentence(error)), { status: response.status });
}

const parsed = async (content) => JSON.parse(await content.text());
export const ask = async (...call) => parsed(await request(...call));

let lastChange = Promise.resolve();

/** Make a call that answers with the new state, and draw it. Calls queue, so no answer is stale. */
export function change(...call) {
  const done = lastChange.then(() => ask(...call)).then((state) => (adopt(state), state));
  lastChange = done.catch(() => {});
  return done;
}
