// Keeps the edits in the browser, across reloads and tabs. A notebook's frame forbids that.

import { data } from "./data.js";
import { $ } from "./dom.js";
import { say } from "./message.js";
import { on, setEdits, state } from "./state.js";

const KEY = `hitopic edits ${data.fingerprint}`;

function restore(text) {
  try {
    setEdits(JSON.parse(text ?? "[]"));
  } catch (error) {
    say(`The edits that this browser kept cannot be read. ${error.message}`, { isProblem: true });
  }
}

function read() {
  try {
    return localStorage.getItem(KEY);
  } catch {
    return null;
  }
}

function write() {
  try {
    if (state.edits.length) localStorage.setItem(KEY, JSON.stringify(state.edits));
    else localStorage.removeItem(KEY);
    $("unkept").hidden = true;
  } catch {
    $("unkept").hidden = !state.edits.length;
  }
}

export function startStorage() {
  if (read()) restore(read());
  on(["edits"], write);
  addEventListener("storage", ({ key }) => key === KEY && restore(read()));
}
