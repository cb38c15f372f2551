// Building blocks of the page. Words and file names only ever enter it as text.

import { ask } from "./server.js";

export const $ = (id) => document.getElementById(id);

export function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

/** Change a text only if it differs, or a screen reader would say it again. */
export function setText(id, text) {
  if ($(id).textContent !== text) $(id).textContent = text;
}

const drawn = new Map();

/**
 * Make a list's items anew if `facts` have changed, so that no redraw swallows a click.
 * If the focused control is gone, the focus goes to a row, where a second press does nothing.
 */
export function fill(id, facts, make) {
  const [list, focused, key] = [$(id), document.activeElement, JSON.stringify(facts)];
  if (drawn.get(id) === key) return;
  drawn.set(id, key);
  const place = [...list.children].findIndex((item) => item.contains(focused));
  const [items, top] = [make(), list.scrollTop];
  list.replaceChildren(...items);
  list.scrollTop = top;
  if (place < 0) return;
  const near = items[Math.min(place, items.length - 1)];
  ($(focused.id) ?? (near && Object.assign(near, { tabIndex: -1 })) ?? list.closest("section").querySelector("h2")).focus();
}

export function fillBar(bar, share) {
  bar.ariaValueNow = Math.round(100 * Math.min(Math.max(share, 0), 1));
  bar.style.setProperty("--fill", `${bar.ariaValueNow}%`);
  return bar;
}

const shapes = new Map();

/** Return a take's waveform and its length, which fill in once the server has read it. */
export function shapeOf({ id }) {
  const [wave, length] = [element("span", { className: "wave" }), element("span", { className: "soft length" })];
  if (!shapes.has(id)) shapes.set(id, ask("GET", `takes/${id}/shape`));
  shapes.get(id).then(({ seconds, levels }) => {
    length.textContent = `${seconds.toFixed(1)} s`;
    for (const level of levels) wave.appendChild(element("i", {})).style.height = `${100 * level}%`;
  }, () => shapes.delete(id));
  return [wave, length];
}
