// The keys that work anywhere in the page.

import { ACTIONS } from "./actions.js";
import { $, isComposing, isVisible } from "./dom.js";
import { goToDocuments } from "./documents.js";
import { closeFilter } from "./filters.js";
import { newTopicCommand } from "./newtopic.js";
import { search } from "./search.js";
import { choose, on, state } from "./state.js";
import { redo, undo } from "./undo.js";

// After a drop the parent is highlighted, though the reader did not choose it. A key must not drop it unasked.
let isInherited = false;

// If the focused element has gone, go on from the chosen topic in the list or in the map.
function keepFocus() {
  if (document.activeElement !== document.body && isVisible(document.activeElement)) return;
  const stops = [...document.querySelectorAll('#list [tabindex="0"], #map [tabindex="0"]'), $("reader")];
  stops.find(isVisible).focus({ preventScroll: true });
}

function goBack() {
  if (closeFilter()) return;
  if ($("search").value) search("");
  else choose(state.chosen.parent ?? state.chosen);
}

function commandFor({ key, target, altKey, ctrlKey, metaKey, shiftKey, repeat }) {
  if (key === "Escape") return goBack;
  if (altKey || target.matches("#search, #panel input:not([type=checkbox]), select")) return undefined;
  if (ctrlKey || metaKey) return { z: shiftKey ? redo : undo, y: redo }[key.toLowerCase()];
  if (key === "/") return () => $("search").focus();
  if (key === "d") return goToDocuments;
  if (key === "n") return repeat ? undefined : newTopicCommand();
  // A key acts on the highlighted topic, wherever the focus is. Held down, it would go on to the next one.
  const action = ACTIONS.find(({ keys }) => keys.includes(key));
  if (!action || repeat || !state.chosen.isTopic || !action.isPossible(state.chosen)) return undefined;
  return () => ((isInherited && action.click) || action.run)(state.chosen);
}

export function startKeys() {
  on(["edits"], ({ isSameTopic }) => (isInherited = !isSameTopic && state.edits.at(-1)?.action === "drop"));
  on(["choice", "folding"], () => (isInherited = false));
  document.onkeydown = (event) => {
    // A held Enter would press whichever button comes under the focus next.
    if (event.key === "Enter" && event.repeat) event.preventDefault();
    const command = !isComposing(event) && !event.defaultPrevented && !$("dialog").open && commandFor(event);
    if (!command) return;
    event.preventDefault();
    command();
    keepFocus();
  };
}
