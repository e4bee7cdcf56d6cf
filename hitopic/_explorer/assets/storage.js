// Keeps one text in the browser, across reloads and tabs. A notebook's frame forbids that.

import { data } from "./data.js";

const KEY = `hitopic edits ${data.fingerprint}`;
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
