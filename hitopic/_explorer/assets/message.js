// One line of news, at the foot of the page.

import { $ } from "./dom.js";

const SHOWN_MILLISECONDS = 10_000;
let timer;

// A problem stays until the next message, or until the reader closes it.
export function say(text, { isProblem = false, undo } = {}) {
  clearTimeout(timer);
  $("news").textContent = text;
  $("message").className = text ? (isProblem ? "shown problem" : "shown") : "";
  Object.assign($("revert"), { hidden: !undo, onclick: undo });
  $("dismiss").onclick = () => say("");
  if (text && !isProblem) timer = setTimeout(() => say(""), SHOWN_MILLISECONDS);
}
