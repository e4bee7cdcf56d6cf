// How good the codes are, and their corrected shares. Python measured both on all texts, before any edit in the page.

import { card, h3 } from "./cards.js";
import { corpus } from "./data.js";
import { button, element, firstClick, note } from "./dom.js";
import { count, percent, whole } from "./format.js";
import { choose, hasIntervals, state } from "./state.js";

const codes = corpus?.codes ?? [];
export const hasCodes = codes.length > 0;
const OUTDATED = "Precision, recall and corrected shares hold only for all texts, as the model assigned them. A search, a filter or an edit hides them.";

const where = corpus?.checkedIn ? ` in ${corpus.checkedIn}` : "";
const rough = (x) => (x === null ? "unknown" : `${Math.round(100 * x)}%`);
const interval = ([, low, high]) => (low === null ? "no interval" : `${percent(low)} to ${percent(high)}`);
const topicOf = ({ key }) => (state.tree.byKey.get(key)?.key === key ? state.tree.byKey.get(key) : undefined);
const isCorrected = ({ corrected }) => Boolean(corrected) && corrected[0] !== null;

// Return pairs of a number and its meaning, for the head of a topic.
export function codeFacts(topic) {
  const code = hasIntervals(topic) && codes.find((each) => topicOf(each) === topic);
  return [
    code && isCorrected(code) && [percent(code.corrected[0]), `${where.trimStart()} as corrected by ${count(corpus.nChecked, "checked text")} (95% interval ${interval(code.corrected)})`],
    code?.accuracy && [rough(code.accuracy[0]), "of the texts here have this code (precision)"],
    code?.accuracy && [rough(code.accuracy[1]), `of the texts with this code are here (recall), by ${count(code.accuracy[2], "coded text")}`],
  ].filter(Boolean);
}

export const codeCaveat = (topic) => !hasIntervals(topic) && codes.some((each) => topicOf(each) === topic) && note(OUTDATED);

export function codesCard() {
  const shown = codes.filter(topicOf).sort((a, b) => topicOf(b).count - topicOf(a).count);
  if (!shown.length) return [];
  const holds = (code) => hasIntervals(topicOf(code));
  const [hasAccuracy, hasCorrected] = [(code) => code.accuracy, isCorrected].map((has) => shown.some((code) => holds(code) && has(code)));
  const cells = (tag, texts) => texts.filter((text) => text !== false).map((text) => element(tag, {}, text));
  const line = (code, topic = topicOf(code), { accuracy, corrected } = holds(code) ? code : {}) => element("tr", { "data-id": topic.id },
    element("th", { scope: "row" }, button({ class: "link", dir: "auto", onclick: firstClick(() => choose(topic)) }, topic.label)),
    cells("td", [`${percent(topic.size)} (${whole(topic.count)})`,
      hasCorrected && (isCorrected({ corrected }) ? [element("b", {}, percent(corrected[0])), ` (${interval(corrected)})`] : ""),
      ...(hasAccuracy ? (accuracy ? [rough(accuracy[0]), rough(accuracy[1]), whole(accuracy[2])] : ["", "", ""]) : [])]));
  return card("codes", h3("How good the codes are"),
    note("Every other share in this page is the model’s count, which includes its mistakes.",
      hasCorrected && ` The corrected shares allow for those, by ${count(corpus.nChecked, "checked text")}, and have 95% intervals.`,
      hasAccuracy && " Precision is how many of the texts that the model gave a code really have it, and recall is how many of those that have it the model found. Both are cross-validated on the coded texts."),
    element("div", { class: "sheet" }, element("table", {},
      element("tr", {}, cells("th", ["Code", "Model’s count", hasCorrected && `Corrected share${where}`, ...(hasAccuracy ? ["Precision", "Recall", "Coded texts"] : [])])),
      shown.map((code) => line(code)))),
    !shown.every(holds) && note(OUTDATED));
}
