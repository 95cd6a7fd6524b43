// Sending to the chat.

import { toast } from "./console.js";

const dialog = document.getElementById("dialog");

// Resolves to whether the chat took it. With `toNewest`, a page of older messages then gives way to the newest.
export async function send(values, toNewest = true) {
  const body = values instanceof FormData ? values : new URLSearchParams(values);
  let response;
  try {
    response = await fetch("/chat/send", { method: "POST", body, headers: { "HX-Request": "true" } });
  } catch {
    toast("Greenroom does not answer. Is it still running?");
    return false;
  }
  const html = await response.text();
  if (!response.ok) {
    const problem = new DOMParser().parseFromString(html, "text/html").querySelector(".toast span");
    toast(problem?.textContent ?? "Greenroom has restarted. Open the new link that it printed.");
    return false;
  }
  if (html) {
    dialog.innerHTML = html;
    dialog.showModal();
  } else if (toNewest && Number(new URLSearchParams(location.search).get("page")) > 1) location.assign("/chat");
  return true;
}
