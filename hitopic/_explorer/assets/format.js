// Numbers and topics in words.

export const percent = (x) => (x > 0 && x < 1e-4 ? "<0.01%" : `${(100 * x).toFixed(x < 0.00995 ? 2 : 1)}%`);
export const count = (n, noun) => `${n.toLocaleString("en")} ${noun}${n === 1 ? "" : "s"}`;
export const total = (numbers) => numbers.reduce((a, b) => a + b, 0);
export const largest = (numbers) => numbers.reduce((a, b) => Math.max(a, b), 0);
export const heading = (topic) => (topic.id ? `${topic.id} ${topic.label}` : topic.label);
export const describe = (topic) => `${heading(topic)}, ${percent(topic.size)}`;
export const listing = (items) => new Intl.ListFormat("en").format(items);
