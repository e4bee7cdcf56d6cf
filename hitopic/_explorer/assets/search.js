// The search box, and the line that says what was found.

import { data } from "./data.js";
import { $ } from "./dom.js";
import { count, listing } from "./format.js";
import { LISTED_RESULTS, showList } from "./list.js";
import { choose, on, setQuery, state } from "./state.js";

let wasListing = false;

export function search(query) {
  if (!state.query) wasListing = document.body.classList.contains("listing");
  $("search").value = query;
  showList(Boolean(query) || wasListing);
  setQuery(query);
}

function report() {
  const { terms, unknown, matches } = state.found;
  const { hasVocabulary, tables } = data.search;
  if (!terms.length) return "";
  const cut = matches.length > LISTED_RESULTS ? `; the best ${LISTED_RESULTS} are listed` : "";
  const found = matches.length ? `${count(matches.length, "topic")} found${cut}.` : "No topic found.";
  if (!unknown.length) return matches.length ? found : `${found} The topics that use that are not in this tree.`;
  const quoted = listing(unknown.map((term) => `“${term}”`));
  if (hasVocabulary) return `${found} The model’s vocabulary lacks ${quoted}. This page leaves out the rarest words.`;
  const places = listing(["names", ...tables.map((table) => table.title)]);
  return `${found} This tree has no vocabulary, so only its ${places} were searched.`;
}

export function startSearch() {
  const box = $("search");
  box.value = "";
  box.oninput = ({ isComposing }) => isComposing || search(box.value);
  box.addEventListener("compositionend", () => search(box.value));
  box.onkeydown = (event) => {
    const [best] = state.found.matches;
    if (event.isComposing || !["Enter", "ArrowDown"].includes(event.key) || !best) return;
    event.preventDefault();
    showList(true);
    choose(best.topic);
    $("results").firstChild.focus();
  };
  on(["search", "edits"], () => ($("found").textContent = report()));
}
