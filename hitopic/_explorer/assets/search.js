// The search box, and the line that says what was found.

import { corpus, data } from "./data.js";
import { $, button, element, isComposing, redraw, span } from "./dom.js";
import { count, listing, whole } from "./format.js";
import { freeTexts, searchedTexts } from "./fulltext.js";
import { LISTED_RESULTS, results, showList } from "./list.js";
import { offers } from "./offers.js";
import { choose, isSearching, on, setSearch, state } from "./state.js";

// The offers take more scans of the texts, so they wait until the reader stops typing.
const PAUSE_MILLISECONDS = 250;
let [wasListing, timer] = [false, undefined];

export function search(query, changes = {}) {
  if (!state.query) wasListing = document.body.classList.contains("listing");
  if (!corpus) showList(Boolean(query) || wasListing);
  setSearch({ query, ...changes });
}

// What is typed is looked for in all texts, wherever the reader was.
const type = (query) => query === state.query || search(query, { isTyped: true, ...(corpus && query && { chosen: state.tree.top }) });

// Say how a query was read, where that is more than a list of words.
function reading(node, isInner = false) {
  if (node.not) return `not ${reading(node.not, true)}`;
  if (!node.needs) return `“${node.text}”`;
  const either = (need) => need.map((each) => reading(each, true)).join(" or ");
  const text = node.needs.map((need) => (need.length > 1 && node.needs.length > 1 ? `(${either(need)})` : either(need))).join(" and ");
  return isInner ? `(${text})` : text;
}

const quoted = (terms) => listing(terms.map((term) => `“${term}”`));

function reportDocuments() {
  const { parsed, terms, rows } = state.hits;
  if (!rows) return "";
  const places = state.isWide ? ` in the text or ${freeTexts.map(({ name }) => name).join(" or ")}` : "";
  const lacking = terms.length > 1 ? terms.filter((term) => !state.hits.holdersOf(term).includes(1)).map((term) => term.text) : [];
  const nTopics = state.tree.topics.filter((topic) => !topic.children.length && topic.count).length;
  if (!rows.length && parsed.text) return `No text has “${parsed.text}”${places || " in its text"}.`;
  return [
    `${count(state.rows.length, "text")} found${corpus.isSample ? " in the sample" : ""}${nTopics ? `, in ${count(nTopics, "topic")}` : ""}, with ${reading(parsed)}${places}.`,
    state.rows.length < rows.length && ` The filters hide ${count(rows.length - state.rows.length, "other")}.`,
    lacking.length > 0 && ` No text has ${quoted(lacking)}.`,
  ].filter(Boolean).join("");
}

function drawOffers() {
  const offer = ({ label, gain, change }) => button({ title: `Adds ${count(gain, "text")}`, onclick: () => setSearch(change) }, element("bdi", {}, label), " ", span("number", `+${whole(gain)}`));
  const offered = isSearching() ? offers() : [];
  redraw($("offers"), [
    offered.length > 0 && [span("note", "Also find"), offered.map(offer)],
    isSearching() && state.isWide && button({ onclick: () => setSearch({ isWide: false }) }, "Only in the texts"),
  ]);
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
  box.placeholder = box.ariaLabel = corpus ? "Search all texts, or type an id" : "Search words, names and ids";
  // The texts are made ready while the reader starts to type.
  if (corpus) box.onfocus = () => setTimeout(() => searchedTexts());
  box.oninput = (event) => event.isComposing || type(box.value);
  box.addEventListener("compositionend", () => type(box.value));
  box.onkeydown = (event) => {
    if (isComposing(event) || !["Enter", "ArrowDown"].includes(event.key)) return;
    const [best] = results();
    event.preventDefault();
    // The texts are already shown, so Enter only leads to them.
    if (corpus && event.key === "Enter") {
      showList(false);
      $("reader").focus();
    } else if (best) {
      choose(best.topic);
      showList(true);
      $("results").firstChild.focus();
    }
  };
  on(["search", "edits", "filter", "choice"], ({ isTyped }) => {
    if (box.value !== state.query) box.value = state.query;
    $("found").textContent = corpus ? reportDocuments() : reportTopics();
    $("syntax").hidden = !corpus || !state.query;
    clearTimeout(timer);
    // An old offer would bring an old query back.
    if (isTyped) redraw($("offers"), []);
    if (isTyped) timer = setTimeout(drawOffers, PAUSE_MILLISECONDS);
    else drawOffers();
  });
}
