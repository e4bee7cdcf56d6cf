// What Python wrote into the page; see page_data.py. Nothing changes it.

export const data = JSON.parse(document.getElementById("data").textContent);
