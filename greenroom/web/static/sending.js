// Sending to the chat.

import { post } from "./console.js";

const dialog = document.getElementById("dialog");

// Resolves to whether the chat took it. With `toNewest`, a page of older messages then gives way to the newest.
export async function send(values, toNewest = true) {
  const response = await post("/chat/send", values instanceof FormData ? values : new URLSearchParams(values));
  if (!response) return false;
  const html = await response.text();
  if (html) {
    dialog.innerHTML = html;
    dialog.showModal();
  } else if (toNewest && Number(new URLSearchParams(location.search).get("page")) > 1) location.assign("/chat");
  return true;
}
