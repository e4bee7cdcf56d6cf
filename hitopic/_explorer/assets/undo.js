// Adding edits, and taking them back.
// A step adds one `edit`, or puts the list `loaded` in place of all edits. The first `done` steps count.
// Tabs share the steps. A tab writes them only when its own reader acts, and reads them just before.

import { $ } from "./dom.js";
import { heading } from "./format.js";
import { say } from "./message.js";
import { setEdits, state } from "./state.js";
import { onNews, readNews, write } from "./storage.js";

let record = { steps: [], done: 0 };

// Throws, and changes nothing, if the edits cannot be made.
function goTo({ steps, done }, key) {
  setEdits(steps.slice(0, done).reduce((edits, step) => step.loaded ?? [...edits, step.edit], []), key);
  record = { steps, done };
  // A disabled button would lose the focus.
  $("undo").ariaDisabled = !done;
  $("redo").ariaDisabled = done === steps.length;
  document.body.classList.toggle("edited", steps.length > 0);
}

function commit(next, key) {
  goTo(next, key);
  $("unkept").hidden = write(JSON.stringify(record)) || !state.edits.length;
}

function catchUp() {
  try {
    const kept = JSON.parse(readNews());
    // Earlier versions of the page kept a plain list of edits.
    if (kept) goTo(Array.isArray(kept) ? { steps: kept.map((edit) => ({ edit })), done: kept.length } : kept);
    // Its Undo would now take back another edit than the one that it names.
    if (kept) say("");
  } catch (error) {
    say(`The edits that this browser kept cannot be read. ${error.message}`, { isProblem: true });
  }
}

function addStep(step, key) {
  const { steps, done } = record;
  commit({ steps: [...steps.slice(0, done), { ...step, key: state.chosen.key }], done: done + 1 }, key);
}

// Throws, and changes nothing, if the edits cannot be made.
export function replaceEdits(loaded) {
  catchUp();
  addStep({ loaded });
}

// Another tab may have changed the ids since the reader picked these topics. So `make` gets their present ids.
// Return whether the edit was made.
export function addEdit(topics, make) {
  catchUp();
  try {
    const present = topics.map((topic) => state.tree.byKey.get(topic.key));
    const gone = topics.find((topic, at) => present[at]?.key !== topic.key);
    if (gone) throw new Error(`Nothing was changed, because another tab has merged or removed ${heading(gone)}.`);
    addStep({ edit: make(...present.map((topic) => topic.id)) });
    say(state.tree.log.at(-1), { undo });
    return true;
  } catch (error) {
    say((error.cause ?? error).message, { isProblem: true });
    return false;
  }
}

const lastStep = () => (record.steps[record.done - 1].loaded ? "Loaded a file of edits." : state.tree.log.at(-1));

export function undo() {
  catchUp();
  if (!record.done) return;
  const text = lastStep();
  commit({ ...record, done: record.done - 1 }, record.steps[record.done - 1].key);
  say(`Undone: ${text}`);
}

export function redo() {
  catchUp();
  if (record.done === record.steps.length) return;
  commit({ ...record, done: record.done + 1 }, record.steps[record.done].key);
  say(`Redone: ${lastStep()}`, { undo });
}

export function startUndo() {
  [$("undo").onclick, $("redo").onclick] = [undo, redo];
  catchUp();
  onNews(catchUp);
}
