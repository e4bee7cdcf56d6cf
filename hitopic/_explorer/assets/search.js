// The search box, and the line that says what was found.

import { corpus, data } from "./data.js";
import { $, isComposing } from "./dom.js";
import { count, listing } from "./format.js";
import { searchedTexts } from "./fulltext.js";
import { LISTED_RESULTS, results, showList } from "./list.js";
import { choose, on, setQuery, state } from "./state.js";

let wasListing = false;

export function search(query) {
  if (!state.query) wasListing = document.body.classList.contains("listing");
  if (!corpus) showList(Boolean(query) || wasListing);
  setQuery(query);
}

// A new search looks through all documents, wherever the reader was.
function type(query) {
  if (query === state.query) return;
  if (corpus && !state.query) choose(state.tree.top, { isPassing: true });
  search(query);
}

const quoted = (terms) => listing(terms.map((term) => `“${term}”`));

function reportDocuments() {
  const { terms, rows } = state.hits;
  if (!rows) return "";
  const lacking = terms.filter((term) => !state.hits.holdersOf(term).includes(1)).map((term) => term.text);
  const nTopics = state.tree.topics.filter((topic) => !topic.children.length && topic.count).length;
  return [
    `${count(state.rows.length, "document")} found${corpus.isSample ? " in the sample" : ""}${nTopics ? `, in ${count(nTopics, "topic")}` : ""}.`,
    state.rows.length < rows.length && ` The filters hide ${count(rows.length - state.rows.length, "other")}.`,
    lacking.length > 0 && ` No document has ${quoted(lacking)}.`,
  ].filter(Boolean).join("");
}

function reportTopics() {
  const { terms, unknown, matches } = state.found;
  const { hasVocabulary, tables } = data.search;
  if (!terms.length) return "";
  const cut = matches.length > LISTED_RESULTS ? `; the best ${LISTED_RESULTS} are listed` : "";
  const found = matches.length ? `${count(matches.length, "topic")} found${cut}.` : "No topic found.";
  if (!unknown.length) return matches.length ? found : `${found} The topics that use that are not in this tree.`;
  if (hasVocabulary) return `${found} The model’s vocabulary lacks ${quoted(unknown)}. This page leaves out the rarest words.`;
  const places = listing(["names", ...tables.map((table) => table.title)]);
  return `${found} This tree has no vocabulary, so only its ${places} were searched.`;
}

export function startSearch() {
  const box = $("search");
  box.placeholder = box.ariaLabel = corpus ? "Search words or “a phrase”" : "Search words, names and ids";
  // The texts are made ready while the reader starts to type.
  if (corpus) box.onfocus = () => setTimeout(() => searchedTexts());
  box.oninput = (event) => event.isComposing || type(box.value);
  box.addEventListener("compositionend", () => type(box.value));
  box.onkeydown = (event) => {
    if (isComposing(event) || !["Enter", "ArrowDown"].includes(event.key)) return;
    const [best] = results();
    event.preventDefault();
    // The documents are already shown, so Enter only leads to them.
    if (corpus && event.key === "Enter" && !best?.isNamed) $("reader").focus();
    else if (best) {
      choose(best.topic);
      showList(true);
      $("results").firstChild.focus();
    }
  };
  on(["search", "edits", "filter", "choice"], () => {
    if (box.value !== state.query) box.value = state.query;
    $("found").textContent = corpus ? reportDocuments() : reportTopics();
  });
}
