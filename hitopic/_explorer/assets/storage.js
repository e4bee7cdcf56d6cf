// Keeps one text for this page in the browser, across reloads and tabs. A notebook's frame forbids that.

import { data } from "./data.js";

const PREFIX = "hitopic edits ";
// Edits can bring a tree back to what it was, so the key also has their number.
const KEY = `${PREFIX}${data.fingerprint} at ${data.history.entries.length}`;
let seen = null;

// Return the kept text if this tab has neither read nor written it yet.
export function readNews() {
  try {
    const text = localStorage.getItem(KEY);
    if (text === null || text === seen) return null;
    seen = text;
    return text;
  } catch {
    return null;
  }
}

// Return the `text` that each other page has kept, with its `name`. Before version 0.4, that was its fingerprint.
export function readOthers() {
  try {
    const keys = Object.keys(localStorage).filter((key) => key.startsWith(PREFIX) && key !== KEY);
    return keys.sort().map((key) => ({ name: key.slice(PREFIX.length), text: localStorage.getItem(key) }));
  } catch {
    return [];
  }
}

// Return whether the browser has kept the text.
export function write(text) {
  try {
    localStorage.setItem(KEY, text);
    seen = text;
    return true;
  } catch {
    return false;
  }
}

export const onNews = (listener) => addEventListener("storage", ({ key }) => key === KEY && listener());
