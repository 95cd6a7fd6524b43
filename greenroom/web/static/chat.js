// The Chat page: keeping it current, its buttons, and the side panel.

import { composer, replyTo } from "./composer.js";
import { toast } from "./console.js";
import { send } from "./sending.js";

const [talk, lines, dots, panel, opener, why, offline] = ["talk", "lines", "dots", "panel", "open-panel", "why", "offline"]
  .map((id) => document.getElementById(id));
const heard = new Set([...lines.querySelectorAll("audio")].map((audio) => audio.src));
let following = true;
let events;
let explained; // the Why button whose answer is in the panel, which goes when its reply changes or is erased
// The control to give the focus back to. A reply has no buttons while its next take is being written.
let focused;
document.addEventListener("focusin", () => (focused = null));

function replace(id, { html, version }) {
  const part = document.getElementById(id) ?? lines.appendChild(Object.assign(document.createElement("div"), { id }));
  if (part.dataset.version === version) return;
  const controls = () => [...part.querySelectorAll("a, button, select, summary, textarea")];
  if (part.contains(document.activeElement)) {
    focused = { id, place: controls().indexOf(document.activeElement), label: document.activeElement.ariaLabel };
  }
  const open = part.querySelector("details")?.open;
  part.innerHTML = html;
  part.dataset.version = version;
  if (open) part.querySelector("details").open = true;
  if (focused?.id === id) {
    const { label, place } = focused;
    (label ? controls().find((one) => one.ariaLabel === label) : controls()[place])?.focus({ preventScroll: true });
  }
  htmx.process(part);
}

function show({ order, parts }) {
  for (const line of [...lines.children]) if (!order.includes(line.id)) line.remove();
  for (const [id, part] of Object.entries(parts)) replace(id, part);
  order.forEach((id, place) => {
    if (lines.children[place].id !== id) lines.children[place].before(document.getElementById(id));
  });
  if (explained && !explained.isConnected) why.replaceChildren();
  dots.hidden = !composer.querySelector("[data-busy]") || Boolean(lines.querySelector("[data-draft]"));
  playNewSpeech();
}

function playNewSpeech() {
  const all = [...lines.querySelectorAll("audio")];
  const next = all.find((audio) => !heard.has(audio.src));
  if (!next || all.some((audio) => !audio.paused)) return;
  heard.add(next.src);
  // Only what has just been spoken, not the old speech of a conversation that was loaded.
  if (Date.now() / 1000 - next.dataset.at > 120) return playNewSpeech();
  next.play().catch(() => {}); // a browser may want a click first
}

// A hidden tab lets go, since a browser opens only six connections to a host.
function connect() {
  events?.close();
  if (document.hidden) return;
  events = new EventSource(`/chat/events${location.search}`);
  events.onmessage = (event) => {
    offline.hidden = true;
    show(JSON.parse(event.data));
  };
  events.onerror = ({ target }) => {
    setTimeout(() => (offline.hidden = events.readyState === EventSource.OPEN || document.hidden), 3000);
    if (target.readyState === EventSource.CLOSED) setTimeout(connect, 3000);
  };
}

function openPanel(open) {
  panel.classList.toggle("open", open);
  opener.ariaExpanded = open;
  (open ? panel.querySelector("button") : opener).focus();
}

async function copy(words) {
  try {
    await navigator.clipboard.writeText(words);
    toast("Copied.", "good");
  } catch {
    toast("The browser does not allow copying.");
  }
}

document.addEventListener("click", async ({ target }) => {
  const button = target.closest("button");
  const reply = button?.closest("[data-turn]")?.dataset;
  if (target === document.getElementById("shade")) openPanel(false);
  if (!button) return;
  if (button.dataset.command) {
    if (panel.contains(button) && panel.matches(".open")) openPanel(false);
    if (!reply) following = true;
    await send({ command: button.dataset.command, reply_to: reply?.turn ?? "" }, !reply);
  } else if (button.matches("[data-copy]")) copy(button.dataset.copy);
  else if (button.matches("[data-reply]")) replyTo(reply.turn, reply.name);
  else if (button.matches("[hx-target='#why']")) explained = button;
  else if (button.matches("[data-close]")) button.closest("dialog").close();
  else if (button.matches("[data-close-why]")) why.replaceChildren();
  else if (button.matches("#open-panel, #close-panel")) openPanel(button === opener);
});

document.addEventListener("change", ({ target }) => {
  if (target.dataset.choose) send({ command: target.dataset.choose, text: target.value });
});

document.addEventListener("submit", async (event) => {
  const form = event.target;
  if (!form.matches("[data-send]")) return;
  event.preventDefault();
  if (await send(new FormData(form))) form.closest("dialog")?.close();
});

new MutationObserver(() => {
  if (!why.firstChild) return;
  openPanel(true);
  why.focus();
}).observe(why, { childList: true });
panel.addEventListener("keydown", ({ key }) => key === "Escape" && openPanel(false));

// The end stays in view, unless the reader has scrolled up.
let top = 0;
talk.addEventListener("scroll", () => {
  const atEnd = talk.scrollHeight - talk.scrollTop - talk.clientHeight < 40;
  following = atEnd || (following && talk.scrollTop >= top);
  top = talk.scrollTop;
});
const follower = new ResizeObserver(() => following && (talk.scrollTop = talk.scrollHeight));
for (const element of [talk, lines, dots]) follower.observe(element);
composer.addEventListener("submit", () => (following = true));

document.addEventListener("visibilitychange", connect);
connect();
