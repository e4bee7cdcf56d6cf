// The edits as the JSON file that hitopic.edit.apply replays.

import { data } from "./data.js";
import { $, saveFile } from "./dom.js";
import { count } from "./format.js";
import { say } from "./message.js";
import { on, state } from "./state.js";
import { base, positionOf, relabelling } from "./taking.js";
import { addFile, undo } from "./undo.js";

const [FORMAT, VERSION] = ["hitopic edits", 3];

// The name has the local time, and the start of a digest of the tree that the edits are for.
function download() {
  const file = { format: FORMAT, version: VERSION, ...base, edits: [...relabelling, ...state.edits] };
  const time = new Date().toLocaleString("sv").replace(" ", "-").replaceAll(":", "");
  const name = `edits-${time}-${data.fingerprint.slice(0, 6)}.json`;
  saveFile(name, "application/json", [`${JSON.stringify(file, null, 1)}\n`]);
  say(`Saved ${name}. Send it to whoever made this page. To apply it, run “hitopic update FOLDER --edits ${name}” on the report’s folder; a program calls hitopic.edit.apply.`);
}

function placeOf(file) {
  if (file?.format !== FORMAT || !Array.isArray(file.edits)) throw new Error("It is not a file of hitopic edits.");
  if (!(Number.isInteger(file.version) && file.version > 0 && file.version <= VERSION)) {
    throw new Error(`It has version ${file.version}, and this page reads versions up to ${VERSION}.`);
  }
  const position = positionOf(file);
  if (position === null) throw new Error("It was made for another model: another fit, or a later page of this one.");
  return position;
}

const countKeys = (json) => (json.match(/"(?:\\.|[^"\\])*"\s*:?/g) ?? []).filter((text) => text.endsWith(":")).length;

// By default, a browser would silently replace bytes that are not UTF-8, and keep only the last value of a repeated key.
function parse(bytes) {
  let text;
  try {
    text = new TextDecoder("utf-8", { fatal: true }).decode(bytes);
  } catch {
    throw new Error("It is not in the encoding UTF-8. Save it as UTF-8.");
  }
  const file = JSON.parse(text);
  if (countKeys(text) > countKeys(JSON.stringify(file))) throw new Error("It gives a key twice. Keep one of the two values, or join them.");
  return file;
}

async function load(picked) {
  try {
    const file = parse(await picked.arrayBuffer());
    const unchecked = file?.model && data.model ? "" : " The file or the tree names no model, so check that they belong together.";
    const { made, nSkipped, clashes } = addFile(file, placeOf(file));
    const skipped = nSkipped ? ` Skipped ${count(nSkipped, "edit")} that the page or the model already had.` : "";
    const listed = clashes.length ? " Those that could not be made are listed at the top." : "";
    say(`Loaded ${count(made.length, "edit")}.${skipped}${listed}${unchecked}`, made.length ? { undo } : {});
  } catch (error) {
    const cause = error instanceof SyntaxError ? `Its JSON is broken: ${error.message}` : error.message;
    say(`${picked.name} was not loaded. ${cause}`, { isProblem: true });
  }
}

export function startFile() {
  $("download").onclick = download;
  $("load").onclick = () => $("file").click();
  $("file").onchange = async ({ target }) => {
    if (target.files.length) await load(target.files[0]);
    // Otherwise picking the same file again would do nothing.
    target.value = "";
  };
  const draw = () => ($("download").textContent = state.edits.length ? `Download ${count(state.edits.length, "edit")}` : "Download edits");
  on(["edits"], draw);
  draw();
}
