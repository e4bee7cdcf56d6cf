// Rows of documents as a file for a spreadsheet.

import { columns, valueOf } from "./columns.js";
import { homeOf } from "./counts.js";
import { corpus, data } from "./data.js";
import { saveFile } from "./dom.js";
import { heading } from "./format.js";
import { state } from "./state.js";
import { lineage } from "./tree.js";

// A spreadsheet would run a text that starts like a formula. An apostrophe in front keeps it text.
function cell(value) {
  if (typeof value !== "string") return value ?? "";
  return `"${value.replace(/^(?=\s*[=+\-@＝＋－＠]|[\t\r])/, "'").replaceAll('"', '""')}"`;
}

// A topic's id stands with its label, because a spreadsheet would turn "1.10" alone into 1.1.
export function downloadRows(rows) {
  const levels = [...new Set(data.topics.map((topic) => topic.level))];
  const line = (row) => {
    const path = lineage(homeOf(state.tree, row)).filter((topic) => topic.isTopic).map(heading);
    return [corpus.labels[row], ...levels.map((_, depth) => path[depth]), ...columns.map((column) => valueOf(column, row)), corpus.texts[row]];
  };
  const header = ["row", ...levels.map((level) => `topic_${level}`), ...columns.map((column) => column.name), "text"];
  const lines = [header, ...[...rows].map(line)].map((cells) => `${cells.map(cell).join(",")}\r\n`);
  // Excel needs the byte order mark to read UTF-8.
  saveFile(`documents${state.chosen.id && `-${state.chosen.id}`}.csv`, "text/csv", ["\ufeff", ...lines]);
}
