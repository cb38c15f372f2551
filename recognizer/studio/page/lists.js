// Draw the lists: words, takes, deleted takes and the check's findings.

import { $, element, fill, setText, shapeOf } from "./elements.js";
import { OTHER, takesOf, ui } from "./store.js";
import { HEADINGS, counted, quoted, sentence, shown, takeName } from "./wording.js";

const SHOWN_TAKES = 8;
const SHOWN_FINDINGS = 50;

function action(text, about, id, onclick) {
  return element("button", { className: "plain", id, onclick, ariaLabel: `${text} ${about}` }, text);
}

/** A row that plays a take, shows its waveform and length, and has some `actions`. */
function takeRow(list, take, title, note, actions, act) {
  const about = `${takeName(take)} of ${quoted(take.word)}`;
  const [wave, length] = shapeOf(take);
  const play = action("Play", about, `${list}-Play-${take.id}`, () => act.play(take));
  play.replaceChildren(element("span", { className: "triangle" }), wave);
  const name = element("span", { className: "name" }, element("bdi", {}, title), " ", length, " ", note);
  const buttons = Object.entries(actions).map(([text, press]) => action(text, about, `${list}-${text}-${take.id}`, press));
  return element("li", {}, play, name, element("span", { className: "actions" }, ...buttons));
}

function changes(take, { isListed }, act) {
  return isListed ? {} : { Redo: () => act.redo(take), Move: () => act.chooseMove(take), Delete: () => act.delete(take) };
}

export function drawWords({ words }, act) {
  const counts = words.map(({ word, takes }) => [word, takes.length]);
  fill("words", counts, () => counts.map(([word, count]) =>
    element("label", { className: word === OTHER ? "word other" : "word" },
      element("input", { type: "radio", name: "word", id: `word-${word}`, onchange: () => act.select(word) }),
      element("bdi", {}, shown(word)), " ",
      element("span", { className: "soft" }, counted(count, "take")))));
  const chosen = ui.word === null ? null : $(`word-${ui.word}`);
  if (!chosen || chosen.checked) return;
  chosen.checked = true;
  // Not scrollIntoView, which would move the whole page.
  const [list, row] = [$("words"), chosen.parentElement];
  const highest = Math.min(list.scrollTop, row.offsetTop);
  list.scrollTop = Math.max(highest, row.offsetTop + row.offsetHeight - list.clientHeight);
}

export function drawDeleted({ deleted }, act) {
  $("bin").hidden = !deleted.length;
  setText("bin-title", `Deleted (${deleted.length})`);
  const listed = $("bin").open ? deleted : [];
  fill("deleted", listed, () => listed.map(({ id, seconds, takes: [take, ...rest] }) => {
    const when = new Date(1000 * seconds).toLocaleString([], { dateStyle: "medium", timeStyle: "short" });
    const note = `${takeName(take)}${rest.length ? ` and ${rest.length} more` : ""}, deleted ${when}`;
    const restore = { Restore: () => act.restore(id, take.word) };
    return takeRow("deleted", take, shown(take.word), element("small", { className: "soft" }, note), restore, act);
  }));
}

export function drawTakes(state, act) {
  const takes = takesOf(ui.word);
  const kinds = new Map(state.findings.toReversed().map(({ take, kind }) => [take, kind]));
  const rows = takes.slice(0, ui.allTakes ? Infinity : SHOWN_TAKES).map((take) => [take, HEADINGS[kinds.get(take.id)] ?? ""]);
  fill("takes", rows, () => rows.map(([take, flag]) =>
    takeRow("takes", take, takeName(take), element("small", { className: "warn" }, flag), changes(take, state, act), act)));
  $("all-takes").hidden = takes.length <= SHOWN_TAKES;
  setText("all-takes", ui.allTakes ? "Show only the newest" : `Show all ${takes.length} takes`);
}

export function drawFindings(state, act) {
  const { findings } = state;
  $("findings-card").hidden = !findings.length;
  const rest = findings.length - SHOWN_FINDINGS;
  setText("findings-rest", rest > 0 ? `${rest} more follow once these are dealt with.` : "");
  fill("findings", findings, () => findings.slice(0, SHOWN_FINDINGS).map(({ kind, word, take: id, other, message }, at) => {
    const take = state.words.flatMap(({ takes }) => takes).find((own) => own.id === id);
    const requoted = [word, other ?? word].reduce((text, name) => text.split(`'${name}'`).join(quoted(name)), message);
    const heading = element("strong", { className: "warn" }, HEADINGS[kind]);
    const text = element("p", {}, heading, element("br", {}), take ? sentence(requoted) : `${quoted(word)}: ${requoted}.`);
    if (!take) return element("li", {}, text);
    const actions = changes(take, state, act);
    if (kind === "mislabelled" && !state.isListed) actions[`Move to ${quoted(other)}`] = () => act.move(take, other);
    const row = takeRow(`finding-${at}`, take, takeName(take), "", actions, act);
    row.prepend(text);
    return row;
  }));
}
