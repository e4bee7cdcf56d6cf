// Rows of texts as a file for a spreadsheet.

import { columns, valueOf } from "./columns.js";
import { leavesOfRow } from "./counts.js";
import { corpus, data } from "./data.js";
import { saveFile } from "./dom.js";
import { heading } from "./format.js";
import { byPassage, hasSpans, textOf } from "./passages.js";
import { passagesAbout } from "./quotes.js";
import { state } from "./state.js";
import { lineage } from "./tree.js";

// A spreadsheet would run a text that starts like a formula. An apostrophe in front keeps it text.
function cell(value) {
  if (typeof value !== "string") return value ?? "";
  return `"${value.replace(/^(?=\s*[=+\-@＝＋－＠]|[\t\r])/, "'").replaceAll('"', '""')}"`;
}

// A topic's id stands with its label, because a spreadsheet would turn "1.10" alone into 1.1.
export function downloadRows(rows) {
  const { tree, chosen } = state;
  const levels = [...new Set(data.topics.map((topic) => topic.level))];
  const hasPassages = hasSpans && chosen.isTopic;
  const line = (row) => {
    const paths = leavesOfRow(tree, row).map((leaf) => lineage(leaf).slice(1));
    const topics = levels.map((_, depth) => [...new Set(paths.map((path) => heading(path[depth])))].join("; ") || null);
    const passages = hasPassages ? [passagesAbout(chosen, row).map(textOf).join(" … ")] : [];
    return [corpus.labels[row], ...topics, ...columns.map((column) => valueOf(column, row)), ...passages, corpus.texts[row]];
  };
  const header = ["row", ...levels.map((level) => `${byPassage ? "mentions" : "topic"}_${level}`), ...columns.map((column) => column.name), ...(hasPassages ? ["passages"] : []), "text"];
  const lines = [header, ...[...rows].map(line)].map((cells) => `${cells.map(cell).join(",")}\r\n`);
  // Excel needs the byte order mark to read UTF-8.
  saveFile(`documents${state.chosen.id && `-${state.chosen.id}`}.csv`, "text/csv", ["\ufeff", ...lines]);
}
