// Dragging a topic of the list onto another: a merge within a level, and a move to the level above.

import { data } from "./data.js";
import { $ } from "./dom.js";
import { heading } from "./format.js";
import { say } from "./message.js";
import { addEdit } from "./undo.js";

let dragged;

// Return the edit that letting go over `onto` would make, with the words that offer it.
function offer(topic, onto) {
  if (!topic || !onto || onto === topic || onto === topic.parent) return undefined;
  if (onto.level === topic.level) {
    return { text: `Merge ${topic.id} into ${heading(onto)}`, edit: { action: "merge", topics: [onto.id, topic.id] } };
  }
  if (onto.level !== topic.level - 1) return undefined;
  return { text: `Move ${topic.id} under ${heading(onto)}`, edit: { action: "move", topic: topic.id, parent: onto.id } };
}

function point(row, text = "") {
  $("list").querySelector(".target")?.classList.remove("target");
  row?.classList.add("target");
  if ($("news").textContent !== text) say(text);
}

export function startDragging() {
  if (!data.canRestructure) return;
  const rowOf = (event) => event.target.closest?.(".row");
  $("list").ondragstart = (event) => {
    dragged = rowOf(event)?.topic;
    event.dataTransfer.setData("text/plain", dragged?.id ?? "");
  };
  $("list").ondragenter = $("list").ondragover = (event) => {
    const offered = offer(dragged, rowOf(event)?.topic);
    point(offered && rowOf(event), offered?.text);
    if (offered) event.preventDefault();
  };
  $("list").ondrop = (event) => {
    const offered = offer(dragged, rowOf(event)?.topic);
    event.preventDefault();
    dragged = undefined;
    if (offered) addEdit(offered.edit);
  };
  $("list").ondragend = () => {
    if (dragged) point();
    dragged = undefined;
  };
}
