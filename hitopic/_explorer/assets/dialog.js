// Asks the reader for a text or a topic. It uses no <form>, which a notebook's frame would block.

import { $, reveal } from "./dom.js";
import { fold } from "./lookup.js";
import { row } from "./row.js";

function open({ title, hint, field, action, value = "", placeholder = "" }, answer) {
  const [dialog, input] = [$("dialog"), $("answer")];
  [$("question").textContent, $("advice").textContent, $("confirm").textContent] = [title, hint, action];
  Object.assign(input, { value, placeholder, ariaLabel: field, oninput: null });
  $("confirm").disabled = false;
  $("confirm").onclick = () => {
    dialog.close();
    answer();
  };
  $("cancel").onclick = () => dialog.close();
  dialog.onkeydown = (event) => {
    if (event.key !== "Enter" || event.isComposing || event.target !== input) return;
    event.preventDefault();
    $("confirm").click();
  };
  dialog.showModal();
  input.focus();
  input.select();
}

export function askText(question, answer) {
  Object.assign($("answer"), { role: null, ariaExpanded: null, onkeydown: null });
  $("answer").removeAttribute("aria-activedescendant");
  $("choices").hidden = true;
  open(question, () => answer($("answer").value.trim()));
}

// Typing narrows the choices by id, name and keywords; the arrow keys move among them.
export function askTopic(question, topics, answer) {
  const [input, list] = [$("answer"), $("choices")];
  let active;
  const activate = (item) => {
    active?.setAttribute("aria-selected", false);
    active = item;
    active?.setAttribute("aria-selected", true);
    input.setAttribute("aria-activedescendant", active?.id ?? "");
    $("confirm").disabled = !active;
  };
  const option = (topic) => row(topic, {
    id: `choice-${topic.key}`, role: "option", "aria-selected": false,
    onmousedown: (event) => event.preventDefault(),
    onclick: ({ currentTarget }) => activate(currentTarget),
    ondblclick: () => $("confirm").click(),
  });
  const narrow = () => {
    const terms = fold(input.value).split(/[\s,]+/).filter(Boolean);
    const fits = (topic, term) => topic.id.startsWith(term) || fold([topic.label, ...topic.words].join(" ")).includes(term);
    const isTyped = (topic) => terms.includes(topic.id);
    const shown = topics.filter((topic) => terms.every((term) => fits(topic, term))).sort((a, b) => isTyped(b) - isTyped(a));
    list.replaceChildren(...shown.map(option));
    list.scrollTop = 0;
    activate(list.firstChild);
  };
  list.hidden = false;
  open({ ...question, placeholder: "Type an id or a word" }, () => answer(active.topic));
  Object.assign(input, { role: "combobox", ariaExpanded: "true", oninput: narrow });
  input.onkeydown = (event) => {
    const next = { ArrowDown: active?.nextSibling, ArrowUp: active?.previousSibling }[event.key];
    if (!next) return;
    event.preventDefault();
    activate(next);
    reveal(next, list);
  };
  narrow();
}
