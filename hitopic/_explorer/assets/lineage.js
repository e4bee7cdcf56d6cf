// Following topics through edits. This is the twin of _model/lineage.py, which explains it.

const CRC = Uint32Array.from({ length: 256 }, (_, byte) => {
  for (let bit = 0; bit < 8; bit++) byte = byte & 1 ? 0xedb88320 ^ (byte >>> 1) : byte >>> 1;
  return byte;
});

// The CRC-32 of a text in UTF-8. TextEncoder would replace half of a surrogate pair, which Python keeps.
export function checksum(text) {
  let crc = ~0;
  const add = (byte) => (crc = CRC[(crc ^ byte) & 255] ^ (crc >>> 8));
  for (const letter of text) {
    const code = letter.codePointAt(0);
    let nMore = (code > 0x7f) + (code > 0x7ff) + (code > 0xffff);
    add([0, 0xc0, 0xe0, 0xf0][nMore] | (code >> (6 * nMore)));
    while (nMore--) add(0x80 | ((code >> (6 * nMore)) & 63));
  }
  return ~crc >>> 0;
}

// A history has names and queries only as checksums.
export function hidden(name = null) {
  if (name !== null && typeof name !== "string") throw new Error("A name or a query must be a text or null.");
  return name?.trim() ? checksum(name.trim()) : null;
}

const hiddenNames = (names) => Object.fromEntries(Object.entries(names ?? {}).map(([id, name]) => [id, hidden(name)]));
export const summary = (edit) => ({ ...edit, name: hidden(edit.name), search: hidden(edit.query), names: hiddenNames(edit.names) });
export const topicsOf = (edit) => ("topic" in edit ? [edit.topic] : edit.topics ?? []);

const parentOf = (id) => id.split(".").slice(0, -1).join(".");
const depthOf = (id) => id.split(".").length;
const lastNumber = (id) => Number(id.split(".").at(-1));
const isWithin = (id, top) => id === top || id.startsWith(`${top}.`);

// The ids of one edit while they are worked out.
class Renumbering {
  constructor(keys, nextChild) {
    this.now = new Map([...keys.keys()].map((id) => [id, id]));
    this.added = [];
    this.nextChild = new Map([["", ""], ...keys].map(([id, key]) => [id, nextChild.get(key) ?? 0]));
  }

  fresh(parent) {
    const number = this.nextChild.get(parent) ?? 0;
    this.nextChild.set(parent, number + 1);
    return parent ? `${parent}.${number}` : String(number);
  }

  branch(above, depth) {
    while (!above || depthOf(above) < depth) this.added.push((above = this.fresh(above)));
    return above;
  }

  adopt(parent, top) {
    const made = this.fresh(parent);
    for (const id of this.now.keys()) if (isWithin(id, top)) this.now.set(id, made + id.slice(top.length));
  }

  changes() {
    const [parents, kept] = [new Set([...this.now.keys()].map(parentOf)), new Set()];
    const leaves = [...this.now].filter(([old, id]) => id && !parents.has(old)).map(([, id]) => id);
    for (let id of [...leaves, ...this.added]) for (; id; id = parentOf(id)) kept.add(id);
    return Object.fromEntries([...this.now].map(([old, id]) => [old, kept.has(id) ? id : null]).filter(([old, id]) => id !== old));
  }
}

export const Lineage = class {
  constructor(history, position = history.entries.length) {
    this.ids = new Map(history.ids.map((id) => [id, id]));
    this.keys = new Map(this.ids);
    this.names = new Map(Object.entries(history.names));
    this.nextChild = new Map(Object.entries(history.next_child));
    this.parts = new Map(history.ids.map((id) => [id, new Set([id])]));
    [this.automatic, this.fates, this.mergedInto, this.joined, this.entries] = [new Set(), new Map(), new Map(), new Map(), []];
    // The events are filed under texts such as "name 0.1".
    this.events = new Map();
    for (const entry of history.entries.slice(0, position)) this.record(entry);
  }

  key(id) {
    if (!this.keys.has(id)) throw new Error(`This tree has no topic ${JSON.stringify(id)}.`);
    return this.keys.get(id);
  }

  heirs(key, among) {
    if (!this.mergedInto.has(key) || (among && this.joined.get(key).some((part) => !among.has(part)))) return [key];
    return [key, ...this.heirs(this.mergedInto.get(key), among)];
  }

  heir(key) {
    return this.heirs(key).at(-1);
  }

  within(key) {
    return new Set([...this.ids].filter(([, id]) => isWithin(id, this.ids.get(key))).flatMap(([own]) => [...this.parts.get(own)]));
  }

  ownName(key) {
    return this.automatic.has(key) ? null : this.names.get(key) ?? null;
  }

  record(entry, prefix = "") {
    const { action } = entry;
    const [added, topics] = [entry.added.map((id) => prefix + id), topicsOf(entry).map((id) => this.key(id))];
    if (action === "rename") this.rename(entry);
    if (action === "merge") this.merge(topics);
    if (action === "move" || action === "group") for (const key of topics) this.note("parent", key, added.at(-1) ?? this.key(entry.parent));
    if (action === "refile" || action === "add") entry.checksums?.forEach((each, at) => this.note("home", each, added.at(-1) ?? topics[at]));
    if ((entry.name ?? null) !== null) {
      const isBranch = action === "add" && (entry.parent === "" || (entry.search ?? null) !== null);
      for (const key of isBranch ? added : added.slice(-1)) this.names.set(key, entry.name);
    }
    for (const key of added) this.parts.set(key, new Set([key]));
    this.renumber(entry, added);
    this.entries.push({ ...entry, topics, added });
    return added;
  }

  outcome(edit) {
    const [{ action }, ids, made] = [edit, topicsOf(edit), new Renumbering(this.keys, this.nextChild)];
    const [all, levels] = [[...this.keys.keys()], [...new Set(ids.map((id) => depthOf(this.ids.get(this.key(id)))))]];
    let parent = edit.parent || "";
    if ((action === "merge" || action === "group") && levels.length !== 1) throw new Error("Its topics must be of one level.");
    if (action === "merge") {
      for (const other of ids.slice(1)) {
        for (const child of all.filter((id) => parentOf(id) === other).sort((a, b) => lastNumber(a) - lastNumber(b))) made.adopt(ids[0], child);
        made.now.set(other, null);
      }
    } else if (action === "move") {
      if (levels[0] !== depthOf(this.ids.get(this.key(parent))) + 1) throw new Error("A parent must be one level above its child.");
      if (parent !== parentOf(ids[0])) made.adopt(parent, ids[0]);
    } else if (action === "group") {
      if (levels[0] === 1) throw new Error("Only topics below the roots can be grouped.");
      parent = made.branch("", levels[0] - 1);
      for (const id of ids) made.adopt(parent, id);
    } else if (action === "add") {
      made.branch(parent, Math.max(...all.map(depthOf)));
    } else if (action === "split") {
      made.added = Array.from({ length: edit.n_topics ?? 2 }, () => made.fresh(parentOf(ids[0])));
    }
    if (action === "drop" || action === "split") for (const id of all) if (ids.some((top) => isWithin(id, top))) made.now.set(id, null);
    return { parent: "", ...edit, ids: made.changes(), added: made.added };
  }

  note(kind, subject, value) {
    const label = `${kind} ${subject}`;
    if (!this.events.has(label)) this.events.set(label, []);
    this.events.get(label).push({ position: this.entries.length, value });
  }

  rename(entry) {
    for (const [id, name] of Object.entries(entry.names)) {
      const key = this.key(id);
      this.names.set(key, name);
      this.automatic[entry.automatic ? "add" : "delete"](key);
      if (!entry.automatic) this.note("name", key, name);
    }
  }

  merge([first, ...others]) {
    const named = [first, ...others].filter((key) => (this.names.get(key) ?? null) !== null);
    if (named.length) {
      const source = named.find((key) => !this.automatic.has(key)) ?? named[0];
      this.names.set(first, this.names.get(source));
      this.automatic[this.automatic.has(source) ? "add" : "delete"](first);
    }
    for (const other of others) {
      this.mergedInto.set(other, first);
      for (const part of this.parts.get(other)) this.parts.get(first).add(part);
    }
    for (const other of others) this.joined.set(other, [...this.parts.get(first)]);
  }

  renumber(entry, added) {
    const changed = [...Object.entries(entry.ids).map(([old, id]) => [this.key(old), id]), ...added.map((key, at) => [key, entry.added[at]])];
    for (const [key, id] of changed) {
      if (id === null && !this.mergedInto.has(key)) this.fates.set(key, entry.action);
      if (id === null || this.mergedInto.has(key)) this.ids.delete(key);
      else this.ids.set(key, id);
    }
    if (changed.length) this.keys = new Map([...this.ids].map(([key, id]) => [id, key]));
    for (const [, id] of changed.filter(([key]) => this.ids.has(key))) {
      const parent = this.keys.get(parentOf(id)) ?? "";
      this.nextChild.set(parent, Math.max(this.nextChild.get(parent) ?? 0, lastNumber(id) + 1));
    }
  }
};

const pairs = (entries) => new Set([...entries].map((pair) => pair.join(" ")));
const countDiffering = (a, b) => a.size + b.size - 2 * [...a].filter((each) => b.has(each)).length;

// Return the position that a file of edits was made at, or null if it is from another model.
export function findPosition(history, file) {
  const { stamps, entries } = history;
  if (!file.model) return entries.length;
  const [names, renamed] = [file.names, file.edits[0]?.names].map((own) => pairs(Object.entries(hiddenNames(own))));
  const [lineage, found] = [new Lineage(history, 0), []];
  for (const [position, entry] of [...entries, null].entries()) {
    if (stamps[position] === file.model || stamps[position] === null) {
      const own = pairs([...lineage.ids].map(([key, id]) => [id, lineage.names.get(key) ?? null]).filter(([, name]) => name !== null));
      const nDiffering = file.names ? countDiffering(own, names) : 0;
      const wasApplied = renamed.size > 0 && !countDiffering(pairs(Object.entries(entry?.names ?? {})), renamed);
      const hasAllNames = !("position" in file) && !nDiffering && names.size === lineage.ids.size;
      if (stamps[position] || hasAllNames) found.push([-nDiffering, position === file.position, wasApplied, position]);
    }
    if (entry) lineage.record(entry);
  }
  return found.sort((a, b) => a.map((each, at) => b[at] - each).find(Boolean))[0]?.at(-1) ?? null;
}
