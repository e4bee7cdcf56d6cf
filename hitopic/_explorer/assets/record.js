// What the browser keeps for a page, and what this page takes over from the earlier ones of its fit.
//
// A record has `steps`, of which the first `done` count. A step adds one `edit`, or the list `added`. Its `mark`
// goes with its edits from page to page, and `marks` has all that the page has dealt with. So an edit is taken
// over once, and one that was undone does not come back. `clashes` wait for the reader to close them.
// The other pages' records stay as they are, since those pages may still be in use.

import { data } from "./data.js";
import { checksum } from "./lineage.js";
import { readOthers } from "./storage.js";
import { base, positionOf, relabelling, takeUp } from "./taking.js";

export const EMPTY = { steps: [], done: 0, marks: [], clashes: [] };
export const newMark = () => crypto.getRandomValues(new BigUint64Array(1))[0].toString(36);

// Earlier versions kept a plain list of edits, or had steps that put the list `loaded` in place of all edits.
export function readRecord(text) {
  const kept = JSON.parse(text);
  return { ...EMPTY, ...(Array.isArray(kept) ? { steps: kept.map((edit) => ({ edit })), done: kept.length } : kept) };
}

// Return the edits that count, each with its mark.
export function markedEdits({ steps, done }) {
  const marked = [];
  for (const { edit, added, loaded, mark } of steps.slice(0, done)) {
    if (loaded) marked.length = 0;
    for (const [at, own] of (added ?? loaded ?? [edit]).entries()) marked.push({ edit: own, mark: added ? `${mark}.${at}` : mark });
  }
  return marked;
}

export const editsOf = (record) => markedEdits(record).map(({ edit }) => edit);

export function writeRecord(record) {
  const marks = [...new Set([...record.marks, ...markedEdits(record).flatMap(({ mark }) => mark ?? [])])];
  return { ...record, marks, page: { ...base, part: data.part, relabelling }, time: Date.now() };
}

// Return the records of this fit's other pages, the newest first.
function earlierRecords() {
  const known = new Map(Object.entries({ ...data.history.old_pages, ...data.history.replaced_pages }));
  const found = readOthers().flatMap(({ name, text }) => {
    try {
      const record = { time: 0, ...readRecord(text), name };
      // Only a page with this very tree had the fingerprint, so it had the same labels too.
      if (known.has(name)) return { ...record, position: known.get(name), page: { relabelling: [] } };
      const isKin = record.page.model && data.model && String(record.page.part) === String(data.part);
      return { ...record, position: isKin ? positionOf({ ...record.page, edits: [] }) : null };
    } catch {
      // It is from an older page of another model, or from a later version.
      return [];
    }
  });
  return found.filter(({ position }) => position !== null).sort((a, b) => b.position - a.position || b.time - a.time);
}

// Return the record with the edits that other pages have for it, and how many of those there were.
export function takeOver(record) {
  const [marks, clashes] = [new Set(record.marks), [...record.clashes]];
  const steps = record.steps.slice(0, record.done);
  let nFound = 0;
  for (const other of earlierRecords()) {
    const first = other.page.model ? other.page.relabelling : relabelling;
    const marked = markedEdits(other).map(({ edit, mark }, at) => ({ edit, mark: mark ?? `${other.name} ${at} ${checksum(JSON.stringify(edit))}` }));
    const nNew = marked.filter(({ mark }) => !marks.has(mark)).length;
    if (nNew) {
      const file = { names: other.page.names, edits: [...first, ...marked.map(({ edit }) => edit)] };
      const markOf = (number) => marked[number - first.length]?.mark;
      try {
        const taken = takeUp(file, other.position, editsOf({ steps, done: steps.length }), (number) => !markOf(number) || marks.has(markOf(number)));
        steps.push(...taken.made.map(({ edit, number }) => ({ edit, mark: markOf(number) })));
        clashes.push(...taken.clashes);
      } catch (error) {
        clashes.push(`The edits of an earlier page cannot be read. ${error.message}`);
      }
    }
    nFound += nNew;
    for (const mark of [...other.marks, ...marked.map((each) => each.mark)]) marks.add(mark);
  }
  const grown = steps.length > record.done ? { steps, done: steps.length } : {};
  return { record: { ...record, ...grown, marks: [...marks], clashes }, nFound };
}
