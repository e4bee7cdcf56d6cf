// What Python wrote into the page; see page_data.py and documents.py. Nothing changes it.

function decode(base64) {
  if (Uint8Array.fromBase64) return Uint8Array.fromBase64(base64);
  const text = atob(base64);
  const bytes = new Uint8Array(text.length);
  for (let at = 0; at < text.length; at++) bytes[at] = text.charCodeAt(at);
  return bytes;
}

const unpack = (base64) => new Response(new Response(decode(base64)).body.pipeThrough(new DecompressionStream("gzip"))).json();

const packed = document.getElementById("corpus").textContent;
// The rows of `documents=`, by column, or null if the page has none.
export const corpus = packed ? await unpack(packed) : null;
export const data = { ...JSON.parse(document.getElementById("data").textContent), ...corpus?.data };
