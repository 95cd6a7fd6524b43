// The box that one writes in: files, voice notes, and completion of commands.

import { toast } from "./console.js";
import { send } from "./sending.js";

export const composer = document.getElementById("composer");
const [text, picker, held, list, record] = ["text", "files", "held", "completions", "record"]
  .map((id) => document.getElementById(id));
const stage = composer.parentElement;
// A phone's keyboard has no Shift-Enter, and would cover the page if it opened unasked.
const touch = matchMedia("(pointer: coarse)").matches;
const newId = () => [...crypto.getRandomValues(new Uint8Array(8))].map((n) => n.toString(16).padStart(2, "0")).join("");
// What goes with the text, by its chip.
const extras = new Map();
let id = newId();
let sending = Promise.resolve();

function hold(name, value, label) {
  const chip = document.getElementById("chip").content.firstElementChild.cloneNode(true);
  chip.firstChild.textContent = label;
  chip.lastChild.ariaLabel = `Remove ${label}`;
  chip.lastChild.onclick = () => drop(chip);
  extras.set(held.appendChild(chip), [name, value, label]);
  id = newId();
  text.focus();
}

function drop(chip) {
  extras.delete(chip);
  chip.remove();
  id = newId();
  text.focus();
}

function attach(files) {
  for (const file of files) hold("files", file, file.name);
}

export function replyTo(turn, name) {
  for (const [chip, [kind]] of extras) if (kind === "reply_to") drop(chip);
  hold("reply_to", turn, `Replying to ${name}`);
}

function write(words) {
  text.value = words;
  sessionStorage.draft = words;
}

// The box is free at once. What could not be sent comes back to it under its old id, in case it did arrive.
composer.addEventListener("submit", (event) => {
  event.preventDefault();
  const [words, taken, sentId] = [text.value, [...extras.values()], id];
  if (!words.trim() && taken.every(([name]) => name === "reply_to")) return;
  const body = new FormData();
  for (const [name, value] of [["id", sentId], ["text", words], ...taken]) body.append(name, value);
  write("");
  [...extras.keys()].forEach(drop);
  id = newId();
  offer([]);
  sending = sending.then(async () => {
    if (await send(body)) return;
    for (const extra of taken) hold(...extra);
    if (!text.value) id = sentId;
    write([words, text.value].filter(Boolean).join("\n"));
  });
});

// Completion

let chosen = -1;

function offer(found) {
  list.replaceChildren(...found.map(([value, label, hint], place) => {
    const option = Object.assign(document.createElement("div"), { id: `completion-${place}`, role: "option" });
    option.append(Object.assign(document.createElement("b"), { textContent: label }), hint);
    option.dataset.value = value;
    return option;
  }));
  list.hidden = !found.length;
  choose(-1);
}

function choose(place) {
  chosen = place;
  [...list.children].forEach((option, at) => (option.ariaSelected = at === place));
  list.children[place]?.scrollIntoView({ block: "nearest" });
  if (place < 0) text.removeAttribute("aria-activedescendant");
  else text.setAttribute("aria-activedescendant", `completion-${place}`);
}

async function complete() {
  const typed = text.value;
  if (!/^\/.{0,200}$/.test(typed)) return offer([]);
  const found = await fetch(`/chat/complete?${new URLSearchParams({ text: typed })}`)
    .then((response) => response.json()).catch(() => []);
  if (text.value === typed) offer(found.filter(([value]) => value !== typed));
}

function accept(option) {
  write(option.dataset.value);
  id = newId();
  offer([]);
  complete();
}

text.addEventListener("input", () => {
  sessionStorage.draft = text.value;
  id = newId();
  complete();
});

text.addEventListener("keydown", (event) => {
  const count = list.children.length;
  if (event.isComposing || event.shiftKey) return;
  if (count && event.key === "ArrowDown") choose((chosen + 1) % count);
  else if (count && event.key === "ArrowUp") choose((Math.max(chosen, 0) + count - 1) % count);
  else if (count && event.key === "Escape") offer([]);
  else if (count && (event.key === "Tab" || (event.key === "Enter" && chosen >= 0))) accept(list.children[Math.max(chosen, 0)]);
  else if (event.key === "Enter" && !touch) composer.requestSubmit();
  else return;
  event.preventDefault();
});
text.addEventListener("blur", () => offer([]));

list.addEventListener("mousedown", (event) => {
  event.preventDefault(); // the box keeps the focus
  const option = event.target.closest("[role=option]");
  if (option) accept(option);
});

// Files

document.getElementById("attach").addEventListener("click", () => picker.click());
picker.addEventListener("change", () => {
  attach(picker.files);
  picker.value = "";
});
text.addEventListener("paste", ({ clipboardData }) => clipboardData.getData("text") || attach(clipboardData.files));
for (const kind of ["dragover", "dragleave", "drop"]) {
  stage.addEventListener(kind, (event) => {
    if (!event.dataTransfer.types.includes("Files")) return;
    event.preventDefault();
    stage.classList.toggle("dropping", kind === "dragover");
    if (kind === "drop") attach(event.dataTransfer.files);
  });
}

// Voice notes: one press starts, the next sends, and Escape throws it away.

let recorder;

record.addEventListener("click", async () => {
  if (recorder) return recorder.stop();
  let stream;
  try {
    stream = await navigator.mediaDevices.getUserMedia({ audio: true });
  } catch {
    return toast("The browser gives no microphone to this page. Allow it, or attach a recording.");
  }
  recorder = new MediaRecorder(stream);
  recorder.ondataavailable = ({ data }) => {
    if (!data.size) return;
    hold("voice", new File([data], `Voice note.${data.type.match(/\/(\w+)/)?.[1] ?? "webm"}`), "Voice note");
    composer.requestSubmit();
  };
  recorder.onstop = () => {
    for (const track of stream.getTracks()) track.stop();
    recorder = null;
    record.ariaPressed = false;
    text.placeholder = text.dataset.placeholder;
  };
  recorder.start();
  record.ariaPressed = true;
  text.dataset.placeholder = text.placeholder;
  text.placeholder = "Recording. Press again to send";
});

document.addEventListener("keydown", ({ key }) => {
  if (key !== "Escape" || !recorder) return;
  recorder.ondataavailable = null;
  recorder.stop();
});

text.value ||= sessionStorage.draft ?? "";
if (!touch) text.focus();
