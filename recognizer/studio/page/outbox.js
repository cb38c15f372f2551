// Takes on their way to the corpus. The browser stores them, so they outlast a reload too.

import { change } from "./server.js";
import { store, update } from "./store.js";

const NO_WORD = 422;
const open = () => caches.open(`takes ${store.state.corpus}`);

/** Resolve to whether the take is saved. If not, it is kept, unless the server heard no word in it. */
async function deliver(box, key, wav) {
  let cause = null;
  try {
    await change("POST", "takes", new URL(key.url).searchParams, wav);
  } catch (error) {
    cause = error;
  }
  if (!cause || cause.status === NO_WORD) await box.delete(key);
  update({ unsaved: { count: (await box.keys()).length, cause: cause?.status ? cause.message : "" } });
  if (cause?.status === NO_WORD) throw Object.assign(cause, { isRefusal: true });
  return !cause;
}

export async function save(query, wav) {
  const box = await open();
  const key = new Request(`take?${new URLSearchParams({ ...query, once: crypto.randomUUID() })}`);
  return navigator.locks.request("outbox", async () => {
    await box.put(key, new Response(wav)).catch(() => {}); // A full browser must not stop the saving.
    return deliver(box, key, wav);
  });
}

/** Try the kept takes again, and resolve to how many are now saved. */
export const flush = () => navigator.locks.request("outbox", async () => {
  const box = await open();
  let saved = 0;
  for (const key of await box.keys()) saved += await deliver(box, key, await (await box.match(key)).blob());
  if (!(await box.keys()).length) update({ unsaved: { count: 0, cause: "" } });
  return saved;
});

export async function discard() {
  await caches.delete(`takes ${store.state.corpus}`);
  await flush();
}
