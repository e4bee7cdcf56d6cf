// What Python wrote into the page; see page_data.py and documents.py. Nothing changes it.

async function unpack(base64) {
  const text = atob(base64);
  const bytes = new Uint8Array(text.length);
  for (let at = 0; at < text.length; at++) bytes[at] = text.charCodeAt(at);
  return new Response(new Response(bytes).body.pipeThrough(new DecompressionStream("gzip"))).json();
}

const packed = document.getElementById("corpus").textContent;
// The rows of `documents=`, by column, or null if the page has none.
export const corpus = packed ? await unpack(packed) : null;
export const data = { ...JSON.parse(document.getElementById("data").textContent), ...corpus?.data };
