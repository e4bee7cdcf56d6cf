// Carrying edits from an earlier state of a fit to the present one. This is the twin of edit/_carrying.py,
// which explains it. Here "ours" are the model's edits, and then those that the page has.

import { count } from "./format.js";
import { Lineage, hidden, summary, topicsOf } from "./lineage.js";

const FATES = { drop: "was dropped", split: "was split", regroup: "was replaced" };
export const Clash = class extends Error {};

const distinct = (items) => [...new Set(items)];
const called = (id, name) => (name ? `${id} “${name}”` : id);

// `target` has `make(edit, number)`, `find(rows, checksums)`, `name(id)` and `hasAnchor(id, word)`.
// Return how many edits were skipped, and each clash with the `number` of its edit. Throws if the file contradicts itself.
export function carry(history, position, file, target, ownEdits = []) {
  const [ours, theirs] = [new Lineage(history), new Lineage(history, position)];
  for (const edit of ownEdits) ours.record(ours.outcome(summary(edit)));
  const [oursOf, matched, seen, clashes] = [new Map(), new Set(), new Map(), []];
  const labels = new Map([...theirs.ids].map(([key, id]) => [key, file.names?.[id] ?? null]));
  if (file.names) theirs.names = new Map([...labels].map(([key, name]) => [key, hidden(name)]));
  let [number, nSkipped] = [0, 0];

  const translated = (key) => oursOf.get(key) ?? key;
  const keyOf = (id) => translated(theirs.key(id));
  const heirOf = (id) => ours.heir(keyOf(id));
  const same = (id) => ours.heirs(keyOf(id), new Set([...theirs.parts.get(theirs.key(id))].map(translated)));
  const nameOf = (key) => (ours.ids.has(key) ? target.name(ours.ids.get(key)) : null);
  const label = (id) => called(id, labels.get(theirs.key(id)) || nameOf(keyOf(id)));
  const unseen = (subject) => (ours.events.get(subject) ?? []).filter((event) => event.position >= (seen.get(subject) ?? position));
  const list = (edit, cause) => clashes.push({ number, text: `${describe(edit)}: ${cause.replace(/\.$/, "")}.` });

  function find(id, { isWhole = false } = {}) {
    const [key, heir] = [keyOf(id), heirOf(id)];
    if (!ours.parts.has(key)) throw new Clash(`${label(id)} was not made`);
    if (!ours.ids.has(heir)) throw new Clash(`${label(id)} ${FATES[ours.fates.get(heir)] ?? "was left empty"}`);
    if (isWhole && !same(id).includes(heir)) {
      throw new Clash(`${label(id)} was merged into ${called(ours.ids.get(heir), nameOf(heir))}`);
    }
    return heir;
  }
  const idOf = (id, options) => ours.ids.get(find(id, options));

  function has(kind, subjects, isSame) {
    return subjects.some((subject) => {
      const events = unseen(`${kind} ${subject}`);
      if (events.length && isSame(events[0].value)) seen.set(`${kind} ${subject}`, events[0].position + 1);
      return events.some(({ value }) => isSame(value));
    });
  }

  function accountFor(at) {
    matched.add(at);
    for (const [subject, events] of ours.events) {
      if (events.some((event) => event.position === at)) seen.set(subject, Math.max(seen.get(subject) ?? 0, at + 1));
    }
    return ours.entries[at].added;
  }

  function match(entry, isSame) {
    const isAlike = (own) => ["action", "name", "search"].every((field) => (own[field] ?? null) === entry[field]);
    const found = ours.entries.findIndex((own, at) => at >= position && isAlike(own) && !matched.has(at) && isSame(own));
    return found < 0 ? null : accountFor(found);
  }

  function make({ ids, added, ...edit }, changes) {
    const made = { ...edit, ...changes };
    target.make(made, number);
    ours.record(ours.outcome(summary(made)));
    return accountFor(ours.entries.length - 1);
  }

  function orList(edit, action) {
    try {
      return action();
    } catch (error) {
      if (!(error instanceof Clash)) throw error;
      list(edit, error.message);
      return null;
    }
  }

  function toRename(id, name) {
    if (has("name", same(id), (value) => value === name)) return null;
    const key = find(id, { isWhole: true });
    if (unseen(`name ${key}`).length || ![null, theirs.names.get(theirs.key(id)), name].includes(ours.ownName(key))) {
      throw new Clash(ours.ownName(key) === null ? "its name was cleared" : `another edit has named it “${nameOf(key)}”`);
    }
    return key;
  }

  function toMove(id) {
    const key = find(id, { isWhole: true });
    if (unseen(`parent ${key}`).length) throw new Clash(`another edit has moved ${label(id)}`);
    return ours.ids.get(key);
  }

  function keepNames(keys) {
    const lost = keys.find((key) => unseen(`name ${key}`).length && ours.ownName(key) !== null);
    if (lost) throw new Clash(`the name “${nameOf(lost)}”, which another edit gave, would be lost`);
  }

  // Return the places in the edit of the documents that can be filed, and their present rows.
  function documents(edit, places) {
    const free = places.filter((at) => !unseen(`home ${edit.checksums[at]}`).length);
    const found = target.find(...[edit.rows, edit.checksums].map((field) => free.map((at) => field[at])));
    const [kept, rows] = [free.filter((_, at) => found[at] !== null), found.filter((row) => row !== null)];
    for (const [n, cause] of [[places.length - free.length, "another edit has refiled"], [free.length - kept.length, "the texts here lack"]]) {
      if (n) list(edit, `${cause} ${count(n, "document")} of these`);
    }
    return { kept, rows, checksums: kept.map((at) => edit.checksums[at]) };
  }

  // Return the ids of the leaves that a leaf has become by our merges and splits.
  const leavesOf = (key, heir = ours.heir(key)) => (ours.ids.has(heir) ? [ours.ids.get(heir)]
    : ours.entries.filter((own) => own.action === "split" && own.topics[0] === heir).flatMap((split) => split.added.flatMap((part) => leavesOf(part))));

  const actions = {
    rename(edit, entry) {
      const names = {};
      for (const [id, name] of Object.entries(edit.names)) {
        const isFree = ours.ids.has(keyOf(id)) && (ours.names.get(keyOf(id)) ?? null) === null;
        const key = edit.automatic ? isFree && keyOf(id) : orList({ action: "rename", names: { [id]: name } }, () => toRename(id, entry.names[id]));
        if (key) names[ours.ids.get(key)] = name;
      }
      if (Object.keys(names).length) make(edit, { names });
    },
    merge(edit) {
      if (distinct(edit.topics.map(heirOf)).length === 1) return;
      const keys = distinct(edit.topics.map((id) => find(id)));
      keepNames(keys.filter((key) => ours.ownName(key) !== null).slice(1));
      make(edit, { topics: keys.map((key) => ours.ids.get(key)) });
    },
    move(edit) {
      if (has("parent", same(edit.topic), (value) => ours.heir(value) === heirOf(edit.parent))) return;
      make(edit, { topic: toMove(edit.topic), parent: idOf(edit.parent) });
    },
    group(edit, entry) {
      const members = (keys) => distinct(keys.map((key) => ours.heir(key))).sort().join();
      return match(entry, (own) => members(own.topics) === members(edit.topics.map(keyOf))) ?? make(edit, { topics: distinct(edit.topics.map(toMove)) });
    },
    drop(edit) {
      const ids = edit.topics.filter((id) => ours.fates.get(heirOf(id)) !== "drop");
      for (const id of ids) {
        const inside = ours.within(find(id, { isWhole: true }));
        const isFilled = [...ours.events.keys()].some((subject) => !subject.startsWith("name ") && unseen(subject).some(({ value }) => inside.has(value)));
        const known = new Set([...theirs.within(theirs.key(id))].map(translated));
        if (isFilled || [...inside].some((key) => !known.has(key))) throw new Clash("another edit has put more into it");
        keepNames([...inside].filter((key) => ours.ids.has(key)).sort());
      }
      if (ids.length) make(edit, { topics: distinct(ids.map((id) => idOf(id))) });
    },
    refile(edit) {
      const leaves = new Map();
      const places = distinct(edit.topics).flatMap((id) => {
        const [own, leaf] = [[...edit.topics.keys()].filter((at) => edit.topics[at] === id), heirOf(id)];
        const done = new Set(distinct(own.map((at) => edit.checksums[at])).filter((each) => has("home", [each], (value) => ours.heir(value) === leaf)));
        const todo = own.filter((at) => !done.has(edit.checksums[at]));
        return todo.length && orList({ action: "refile", topics: todo.map(() => id) }, () => leaves.set(id, idOf(id))) ? todo : [];
      });
      const { kept, ...changes } = documents(edit, places.sort((a, b) => a - b));
      if (kept.length) make(edit, { ...changes, topics: kept.map((at) => leaves.get(edit.topics[at])) });
    },
    add(edit, entry) {
      const checksums = new Set(edit.checksums);
      const made = match(entry, (own) => !checksums.size || own.checksums?.some((each) => checksums.has(each)));
      if (made) return made;
      const parent = edit.parent ? { parent: idOf(edit.parent) } : {};
      if (!checksums.size) return make(edit, parent);
      const { kept, ...changes } = documents(edit, [...edit.rows.keys()]);
      return kept.length ? make(edit, { ...parent, ...changes }) : null;
    },
    split(edit, entry) {
      const isSame = (own) => same(edit.topic).includes(own.topics[0]) && own.added.length === entry.added.length;
      return match(entry, isSame) ?? make(edit, { topic: idOf(edit.topic, { isWhole: true }) });
    },
    set_anchors(edit) {
      if (!edit.without) throw new Clash("only the model can count new anchors");
      const without = {};
      for (const [id, words] of Object.entries(edit.without)) {
        for (const leaf of leavesOf(keyOf(id))) for (const word of words) if (target.hasAnchor(leaf, word)) (without[leaf] ??= []).push(word);
      }
      if (Object.keys(without).length) make(edit, { without });
    },
  };

  function describe(edit) {
    const { action } = edit;
    const ids = action === "rename" ? Object.keys(edit.names) : action === "set_anchors" ? Object.keys(edit.without ?? edit.anchors) : topicsOf(edit);
    const topics = distinct(ids).map(label);
    const listed = topics.join(", ");
    if (action === "rename") return edit.names[ids[0]] ? `Rename ${listed} to “${edit.names[ids[0]]}”` : `Clear the name of ${listed}`;
    if (action === "merge") return `Merge ${topics.slice(1).join(", ")} into ${topics[0]}`;
    if (action === "move") return `Move ${listed} under ${label(edit.parent)}`;
    if (action === "refile") return `Refile ${count(ids.length, "document")} under ${listed}`;
    if (action === "set_anchors") return `${edit.without ? "Remove" : "Set the"} anchors of ${listed}`;
    if (action === "add") return `Add the topic “${edit.name}”`;
    return `${action[0].toUpperCase()}${action.slice(1)} ${listed}${edit.name ? ` as “${edit.name}”` : ""}`;
  }

  function take(edit) {
    check(edit);
    const [entry, nEntries, nClashes] = [theirs.outcome(summary(edit)), ours.entries.length, clashes.length];
    const added = orList(edit, () => actions[edit.action](edit, entry)) ?? [];
    if (edit.action === "rename") for (const [id, name] of Object.entries(edit.names)) labels.set(theirs.key(id), name);
    const keys = theirs.record(entry, "new ");
    for (let back = 1; back <= Math.min(keys.length, added.length); back++) oursOf.set(keys.at(-back), added.at(-back));
    for (const key of edit.action === "add" ? keys : keys.slice(-1)) labels.set(key, edit.name);
    if (ours.entries.length === nEntries && clashes.length === nClashes) nSkipped++;
  }

  for (; number < file.edits.length; number++) {
    try {
      take(file.edits[number]);
    } catch (error) {
      throw new Error(`Edit ${number + 1} cannot be made. ${error.message}`, { cause: error });
    }
  }
  return { nSkipped, clashes };
}

const NEEDED = new Map(Object.entries({
  rename: ["names"], merge: ["topics"], move: ["topic", "parent"], drop: ["topics"], group: ["topics"],
  refile: ["rows", "topics", "checksums"], add: ["name"], split: ["topic"], set_anchors: [],
}));

function check(edit) {
  if (!NEEDED.has(edit?.action)) throw new Error("Its action must be rename, merge, move, drop, group, refile, add, split or set_anchors.");
  const missing = NEEDED.get(edit.action).find((field) => (edit[field] ?? null) === null);
  if (missing) throw new Error(`A ${edit.action} needs the field “${missing}”.`);
  const anchors = edit.without ?? edit.anchors;
  if (edit.action === "set_anchors" && !(anchors?.constructor === Object && Object.values(anchors).every(Array.isArray))) {
    throw new Error("It must have lists of anchors by id.");
  }
  const lists = ["topics", "rows", "checksums"].filter((field) => field in edit).map((field) => edit[field]);
  if (!lists.every((list) => Array.isArray(list) && list.length > 0 && list.length === lists[0].length) || "rows" in edit !== "checksums" in edit) {
    throw new Error("It must list topics, or rows with a checksum for each.");
  }
}
