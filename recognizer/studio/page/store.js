// The server holds the corpus's `state`, and `ui` is only what this tab is doing.

export const OTHER = "_unknown_";
export const ROOM = "_background_noise_";
export const ENOUGH_TAKES = 5;

export const store = { state: null, draw: () => {} };
export const ui = {
  word: null,
  allTakes: false,
  offline: false,
  busy: null, // What has the microphone: "take", "room", "series" or "try".
  phase: null, // "opening", "live", "heard" or "saving"
  answer: null, // The last one under Try, with its sound.
  unsaved: { count: 0, cause: "" },
};

export function update(changes = {}) {
  Object.assign(ui, changes);
  store.draw();
}

export const realWords = () => store.state.words.filter(({ word }) => word !== OTHER);
export const takesOf = (wanted) => store.state.words.find(({ word }) => word === wanted)?.takes ?? [];
export const sleep = (milliseconds) => new Promise((resolve) => setTimeout(resolve, milliseconds));

export function select(word) {
  localStorage.setItem(`word ${store.state.corpus}`, word);
  update({ word, allTakes: false });
}

export function adopt(state) {
  store.state = state;
  const wanted = [ui.word, localStorage.getItem(`word ${state.corpus}`)];
  const word = wanted.find((own) => state.words.some(({ word }) => word === own));
  update({ word: word ?? realWords()[0]?.word ?? null, offline: false });
}
