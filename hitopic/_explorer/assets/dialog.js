// Asks the reader for consent, a text or topics. It uses no <form>, which a notebook's frame would block.

import { $, isComposing, reveal } from "./dom.js";
import { fold } from "./query.js";
import { row } from "./row.js";

function open({ title, hint, field, action, value = "", placeholder = "", inputMode = "text" }, answer) {
  const [dialog, input] = [$("dialog"), $("answer")];
  [$("question").textContent, $("advice").textContent, $("confirm").textContent] = [title, hint, action];
  Object.assign(input, { value, placeholder, inputMode, hidden: !field, ariaLabel: field, role: null, ariaExpanded: null, oninput: null, onkeydown: null });
  input.removeAttribute("aria-activedescendant");
  $("choices").hidden = true;
  $("confirm").disabled = false;
  // The second click of a double click would answer a question that the reader has not seen. And the focus
  // can stay in a closed dialog for a moment, where a quick second Enter would answer again.
  $("confirm").onclick = ({ detail }) => {
    if (detail > 1 || !dialog.open) return;
    dialog.close();
    answer();
  };
  $("cancel").onclick = () => dialog.close();
  dialog.onkeydown = (event) => {
    if (event.key !== "Enter" || event.repeat || event.defaultPrevented || isComposing(event) || event.target !== input) return;
    event.preventDefault();
    $("confirm").click();
  };
  dialog.showModal();
  (field ? input : $("confirm")).focus();
  input.select();
}

export const askConsent = open;
export const askText = (question, answer) => open(question, () => answer($("answer").value.trim()));

// Keep the topics that fit every typed word. An exact id or name comes first, then names that start so.
function matching(topics, typed) {
  const text = fold(typed).trim();
  const terms = text.split(/[\s,]+/).filter(Boolean);
  const fits = (topic, term) => topic.id.startsWith(term) || fold([topic.label, ...topic.words].join(" ")).includes(term);
  const rank = (topic, label = fold(topic.label)) => [terms.includes(topic.id) || label === text, label.startsWith(text), label.includes(text), true].indexOf(true);
  return topics.filter((topic) => terms.every((term) => fits(topic, term))).sort((a, b) => rank(a) - rank(b));
}

// Typing narrows the choices, and the arrow keys move among them. If `picked` is a set, a click or Enter
// adds a topic to it or takes it out.
function pick(question, topics, picked, answer) {
  const [input, list] = [$("answer"), $("choices")];
  let active;
  const activate = (item) => {
    active?.setAttribute("aria-selected", false);
    active = item;
    active?.setAttribute("aria-selected", true);
    input.setAttribute("aria-activedescendant", active?.id ?? "");
    $("confirm").disabled = !active && !picked;
  };
  const toggle = (item) => {
    if (!picked.delete(item.topic)) picked.add(item.topic);
    item.ariaChecked = picked.has(item.topic);
  };
  const option = (topic) => row(topic, {
    id: `choice-${topic.id}`, role: "option", "aria-selected": false, "aria-checked": picked?.has(topic),
    onmousedown: (event) => event.preventDefault(),
    onclick: ({ currentTarget }) => (picked ? toggle : activate)(currentTarget),
    ondblclick: () => picked || $("confirm").click(),
  });
  const narrow = () => {
    const shown = matching(topics, input.value);
    list.replaceChildren(...(picked && !input.value ? [...new Set([...picked, ...shown])] : shown).map(option));
    list.scrollTop = 0;
    activate(picked && !input.value ? null : list.firstChild);
  };
  open({ placeholder: "Type an id or a word", ...question }, () => answer(picked ? [...picked] : active.topic));
  list.hidden = false;
  Object.assign(input, { role: "combobox", ariaExpanded: "true", oninput: narrow });
  input.onkeydown = (event) => {
    if (isComposing(event)) return;
    const next = { ArrowDown: active ? active.nextSibling : list.firstChild, ArrowUp: active?.previousSibling }[event.key];
    if (next) {
      activate(next);
      reveal(next, list);
    } else if (event.key === "Enter" && picked && (active || input.value)) {
      if (active) toggle(active);
      input.value = "";
      narrow();
    } else return;
    event.preventDefault();
  };
  narrow();
}

export const askTopic = (question, topics, answer) => pick(question, topics, null, answer);
export const askTopics = (question, topics, answer) => pick(question, topics, new Set(), answer);
