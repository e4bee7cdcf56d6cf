// Numbers and topics in words.

import { data } from "./data.js";

const wholes = new Intl.NumberFormat("en");
const [hundredths, threeDigits] = [{ minimumFractionDigits: 2, maximumFractionDigits: 2 }, { maximumSignificantDigits: 3 }]
  .map((options) => new Intl.NumberFormat("en", options));

export const percent = (x) => (x > 0 && x < 1e-4 ? "<0.01%" : `${(100 * x).toFixed(x > 0 && x < 0.00995 ? 2 : 1)}%`);
export const whole = (n) => wholes.format(n);
// `scale` is the spread of such numbers, which says how many decimals matter.
export const decimal = (x, scale) => (scale < 0.1 ? threeDigits : hundredths).format(x).replace("-", "−");
export const signed = (x, scale) => `${x > 0 ? "+" : ""}${decimal(x, scale)}`;
export const twoDigits = (x) => x.toLocaleString("en", { minimumSignificantDigits: 2, maximumSignificantDigits: 2 });
export const count = (n, noun) => `${whole(n)} ${noun}${n === 1 ? "" : "s"}`;
export const outOf = (part, all) => `${whole(part)} of ${whole(all)}`;
export const total = (numbers) => numbers.reduce((a, b) => a + b, 0);
export const largest = (numbers) => numbers.reduce((a, b) => Math.max(a, b), 0);
export const heading = (topic) => (topic.isTopic ? `${topic.id} ${topic.label}` : topic.label);
// Without the texts, the page cannot tell how many of them mention both parts of a merged topic.
const sizeOf = (topic) => (data.byPassage && topic.isChanged ? `≤ ${percent(Math.min(1, topic.size))}` : percent(topic.size));
// A topic has a count only in a page with texts.
export const amount = (topic) => (topic.count === undefined ? sizeOf(topic) : whole(topic.count));
export const describe = (topic) => `${heading(topic)}, ${topic.count === undefined ? amount(topic) : count(topic.count, "text")}`;
export const listing = (items) => new Intl.ListFormat("en").format(items);
