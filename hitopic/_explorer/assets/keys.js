// The keys that work anywhere in the page.

import { ACTIONS } from "./actions.js";
import { $, isVisible } from "./dom.js";
import { search } from "./search.js";
import { choose, state } from "./state.js";
import { redo, undo } from "./undo.js";

// If the focused element has gone, go on from the chosen topic in the list or in the map.
function keepFocus() {
  if (document.activeElement !== document.body && isVisible(document.activeElement)) return;
  const stops = [...document.querySelectorAll('#list [tabindex="0"], #map [tabindex="0"]'), $("detail")];
  stops.find(isVisible).focus({ preventScroll: true });
}

function goBack() {
  if ($("search").value) search("");
  else choose(state.chosen.parent ?? state.chosen);
}

function commandFor({ key, target, altKey, ctrlKey, metaKey, shiftKey, repeat }) {
  if (key === "Escape") return goBack;
  if (altKey || target === $("search")) return undefined;
  if (ctrlKey || metaKey) return { z: shiftKey ? redo : undo, y: redo }[key.toLowerCase()];
  if (key === "/") return () => $("search").focus();
  // In the map, the arrow keys move the focus without choosing.
  const topic = target.topic ?? state.chosen;
  const action = ACTIONS.find(({ keys }) => keys.includes(key));
  // A held Delete key would drop one ancestor after another.
  if (!action || repeat || !topic.id || !action.isPossible(topic)) return undefined;
  return () => action.run(topic);
}

export function startKeys() {
  document.onkeydown = (event) => {
    const command = !event.isComposing && !event.defaultPrevented && !$("dialog").open && commandFor(event);
    if (!command) return;
    event.preventDefault();
    command();
    keepFocus();
  };
}
