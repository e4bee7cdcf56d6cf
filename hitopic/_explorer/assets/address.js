// Keeps the address and the tab's title on the chosen topic, so that links, Back and Forward work.

import { data } from "./data.js";
import { $ } from "./dom.js";
import { heading } from "./format.js";
import { choose, on, setOpen, state } from "./state.js";

// An older entry or link may hold the id that a topic had before an edit; entries also hold its key.
function addressed() {
  const { byId, byKey, top } = state.tree;
  const id = location.hash.slice(1);
  const fallback = top.children.length === 1 ? top.children[0] : top;
  if (history.state === top.key) return top;
  return byId.get(id) ?? byKey.get(history.state ?? data.topics.findIndex((topic) => topic.id === id)) ?? fallback;
}

function record({ change, isPassing } = {}) {
  const { chosen } = state;
  document.title = chosen.id ? `${heading(chosen)} · ${$("title").textContent}` : $("title").textContent;
  // A notebook's frame has no address.
  if (location.protocol === "about:") return;
  history[change === "choice" && !isPassing ? "pushState" : "replaceState"](chosen.key, "", `#${chosen.id}`);
}

export function startAddress() {
  const follow = () => {
    const topic = addressed();
    setOpen(topic, true);
    choose(topic, { isPassing: true });
    record();
  };
  follow();
  on(["edits", "choice"], record);
  addEventListener("popstate", follow);
}
