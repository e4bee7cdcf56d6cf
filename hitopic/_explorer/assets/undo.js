// Adding edits, and taking them back.
// record.js describes the steps.
// Tabs share the steps. A tab writes them only when its own reader acts, and reads them just before.

import { $, element } from "./dom.js";
import { count, heading } from "./format.js";
import { say } from "./message.js";
import { EMPTY, editsOf, newMark, readRecord, takeOver, writeRecord } from "./record.js";
import { setEdits, state } from "./state.js";
import { onNews, readNews, write } from "./storage.js";
import { takeUp } from "./taking.js";

let record = EMPTY;

// Throws, and changes nothing, if the edits cannot be made.
function goTo(next, key) {
  const { steps, done, clashes } = next;
  setEdits(editsOf(next), key);
  record = next;
  $("clashes").hidden = !clashes.length;
  $("clashing").replaceChildren(...clashes.map((text) => element("li", { dir: "auto" }, text)));
  // A disabled button would lose the focus.
  $("undo").ariaDisabled = !done;
  $("redo").ariaDisabled = done === steps.length;
  document.body.classList.toggle("edited", steps.length > 0);
}

function commit(next, key) {
  goTo(writeRecord(next), key);
  $("unkept").hidden = write(JSON.stringify(record)) || !state.edits.length;
}

function catchUp() {
  try {
    const kept = readNews();
    if (kept) goTo(readRecord(kept));
    // Its Undo would now take back another edit than the one that it names.
    if (kept) say("");
  } catch (error) {
    say(`The edits that this browser kept cannot be read. ${error.message}`, { isProblem: true });
  }
}

function addStep(step, clashes = record.clashes) {
  const { steps, done } = record;
  commit({ ...record, steps: [...steps.slice(0, done), { ...step, mark: newMark(), key: state.chosen.key }], done: done + 1, clashes });
}

// Add the edits of a file that was made at this position of the model's history, and return what `takeUp` found.
// Throws, and changes nothing, if the file contradicts itself.
export function addFile(file, position) {
  catchUp();
  const taken = takeUp(file, position, state.edits);
  const clashes = [...new Set([...record.clashes, ...taken.clashes])];
  if (taken.made.length) addStep({ added: taken.made.map(({ edit }) => edit) }, clashes);
  else if (taken.clashes.length) commit({ ...record, clashes });
  return taken;
}

function takeOverEarlier() {
  const { record: next, nFound } = takeOver(record);
  if (!nFound) return;
  commit(next);
  const n = state.edits.length;
  if (n) say(`Your edits from the earlier page are here. The model does not have ${count(n, "edit")} yet: see “All topics”.`);
  else if (!next.clashes.length) say("The model now has all your edits.");
}

function closeClashes() {
  catchUp();
  commit({ ...record, clashes: [] });
  $("load").focus();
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

const lastStep = () => (record.steps[record.done - 1].added ? "Loaded a file of edits." : state.tree.log.at(-1));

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
  // To a later page that saw this step undone, it must look new.
  const steps = record.steps.map((step, at) => (at === record.done ? { ...step, mark: newMark() } : step));
  commit({ ...record, steps, done: record.done + 1 }, steps[record.done].key);
  say(`Redone: ${lastStep()}`, { undo });
}

export function startUndo() {
  [$("undo").onclick, $("redo").onclick, $("understood").onclick] = [undo, redo, closeClashes];
  catchUp();
  takeOverEarlier();
  onNews(catchUp);
}
