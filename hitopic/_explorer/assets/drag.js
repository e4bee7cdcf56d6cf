// Dragging a topic of the list onto another: a merge within a level, and a move to the level above.

import { mergeInto, moveUnder } from "./actions.js";
import { data } from "./data.js";
import { $ } from "./dom.js";
import { heading } from "./format.js";
import { say } from "./message.js";

let dragged;

// Return the edit that letting go over `onto` would make, with the words that offer it.
function offer(topic, onto) {
  if (!topic || !onto || onto === topic || onto === topic.parent) return undefined;
  if (onto.level === topic.level) {
    return { text: `Merge ${heading(topic)} into ${heading(onto)}`, make: () => mergeInto(topic, onto) };
  }
  if (onto.level !== topic.level - 1) return undefined;
  return { text: `Move ${heading(topic)} under ${heading(onto)}`, make: () => moveUnder(topic, onto) };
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
    offered?.make();
  };
  $("list").ondragend = () => {
    if (dragged) point();
    dragged = undefined;
  };
}
