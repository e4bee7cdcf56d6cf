// The columns of metadata, and the rows that pass a filter on them; see metadata.py.

import { corpus } from "./data.js";
import { firstPassage } from "./passages.js";

// `groupOfRow` holds positions in `groups`. Rows without a value, or with a stray date, get a last group of their own.
function prepare(column) {
  if (!column.groups) return column;
  const { codes, groups, groupOf } = column;
  const groupOfRow = new Int32Array(codes.length).map((_, row) => groupOf[codes[row]] ?? groups.length);
  const hasStrays = groupOf.includes(groups.length);
  const blank = hasStrays ? "(blank or stray date)" : groups.includes("(blank)") ? "(no value)" : "(blank)";
  return { ...column, groupOfRow, nValued: groups.length, groups: hasStrays || codes.includes(-1) ? [...groups, blank] : groups };
}

export const columns = (corpus?.columns ?? []).map(prepare);
// A phone shows only the first few filters, so an outcome comes first, and numbers with many values last.
const rank = ({ name, hasRanges }) => (corpus.outcomes.includes(name) ? -1 : Number(Boolean(hasRanges)));
export const filterable = columns.filter((column) => column.groups).sort((a, b) => rank(a) - rank(b));
export const valueOf = (column, row) => column.values[column.codes[row]] ?? null;
export const allRows = new Int32Array(firstPassage.length - 1).map((_, row) => row);

function passes(column, { groups = [], from = "", to = "" }) {
  const isDate = column.kind === "date";
  const inRange = (value) => (from === "" || value >= (isDate ? from : Number(from))) && (to === "" || value <= (isDate ? to : Number(to)));
  const inGroups = (group) => !groups.length || groups.includes(column.groups[group]);
  const isAllowed = column.groups.map((_, group) => inGroups(group));
  const byCode = column.values.map((value, code) => isAllowed[column.groupOf[code]] && inRange(isDate ? value?.slice(0, 10) : value));
  const ifBlank = from === "" && to === "" && inGroups(column.nValued);
  return (row) => byCode[column.codes[row]] ?? ifBlank;
}

// `filters` maps a column to the names of its wanted `groups`, and to the ends `from` and `to` of a range.
export const filterRows = (rows, filters) => [...filters].reduce((kept, filter) => kept.filter(passes(...filter)), rows);
