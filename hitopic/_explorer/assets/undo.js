// Adding edits, and taking them back.

import { $ } from "./dom.js";
import { describeEdit } from "./edits.js";
import { say } from "./message.js";
import { on, setEdits, state } from "./state.js";

// Whole lists of edits are kept, so that loading a file can be undone too. Each step also has the key
// of the topic that was chosen.
const [past, future] = [[], []];
const present = () => ({ edits: state.edits, key: state.chosen.key });
let own;

function goTo({ edits, key }) {
  own = edits;
  setEdits(edits, key);
}

// Throws, and changes nothing, if the edits cannot be made.
export function replaceEdits(edits) {
  const before = present();
  goTo({ edits });
  past.push(before);
  future.length = 0;
  drawButtons();
}

export function addEdit(edit) {
  try {
    replaceEdits([...state.edits, edit]);
    say(`${describeEdit(edit)}.`);
  } catch (error) {
    say((error.cause ?? error).message, { isProblem: true });
  }
}

export function undo() {
  if (!past.length && !state.edits.length) return;
  future.push(present());
  // After a reload the past is gone, but the edits can still be taken back one by one.
  goTo(past.pop() ?? { edits: state.edits.slice(0, -1) });
  say("Undone.");
}

export function redo() {
  if (!future.length) return;
  past.push(present());
  goTo(future.pop());
  say("Redone.");
}

// A disabled button would lose the focus.
function drawButtons() {
  $("undo").ariaDisabled = !past.length && !state.edits.length;
  $("redo").ariaDisabled = !future.length;
}

export function startUndo() {
  [$("undo").onclick, $("redo").onclick] = [undo, redo];
  on(["edits"], () => {
    // Another tab has changed the edits, so the steps of this one no longer lead to them.
    if (state.edits !== own) past.length = future.length = 0;
    drawButtons();
  });
  drawButtons();
}
