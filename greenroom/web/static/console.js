// What every page shares: a question before a form that cannot be undone, and messages over the page.

const NO_ANSWER = "Greenroom does not answer. Is it still running?";
const RESTARTED = "Greenroom has restarted. Open the new link that it printed.";
const question = document.getElementById("confirm");
const toasts = document.getElementById("toasts");
const confirmed = new WeakSet();

export function toast(words, tone = "bad") {
  const box = Object.assign(document.createElement("div"), { className: `toast ${tone}`, textContent: words });
  toasts.replaceChildren(box);
  setTimeout(() => box.remove(), tone === "bad" ? 10000 : 2000);
}

export const parse = (html) => new DOMParser().parseFromString(html, "text/html");

// Resolves to the answer, which may be a form with its errors; or to nothing, once it has said what went wrong.
export async function post(address, body) {
  const response = await fetch(address, { method: "POST", body, headers: { "HX-Request": "true" } }).catch(() => null);
  if (response?.ok || response?.status === 422) return response;
  toast(response ? parse(await response.text()).querySelector(".toast span")?.textContent ?? RESTARTED : NO_ANSWER);
}

// In the capture phase, so that it comes before htmx sends the form.
document.addEventListener("submit", (event) => {
  const { target: form, submitter } = event;
  const words = submitter?.dataset.confirm ?? form.dataset.confirm;
  if (!words || confirmed.delete(form)) return;
  event.preventDefault();
  event.stopPropagation();
  question.querySelector("p").textContent = words;
  question.returnValue = "";
  question.onclose = () => {
    if (!question.returnValue) return;
    confirmed.add(form);
    form.requestSubmit(submitter);
  };
  question.showModal();
}, true);

document.addEventListener("click", (event) => event.target.closest("[data-dismiss]")?.parentElement.remove());

document.addEventListener("htmx:error", () => toast(NO_ANSWER));

// The guard's refusal is a whole page, which must not be swapped into a part of this one.
document.addEventListener("htmx:before:swap", (event) => {
  if (event.detail.ctx.response?.status !== 403) return;
  event.preventDefault();
  toast(RESTARTED);
});

for (const done of toasts.querySelectorAll(".good")) setTimeout(() => done.remove(), 8000);
document.querySelector("[aria-invalid=true]")?.focus();
