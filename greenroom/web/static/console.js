// What every page shares: a question before a form that cannot be undone, and messages over the page.

const question = document.getElementById("confirm");
const toasts = document.getElementById("toasts");
const confirmed = new WeakSet();

export function toast(words) {
  const box = Object.assign(document.createElement("div"), { className: "toast bad", textContent: words });
  toasts.replaceChildren(box);
  setTimeout(() => box.remove(), 10000);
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

document.addEventListener("htmx:error", () => toast("Greenroom does not answer. Is it still running?"));

// The guard's refusal is a whole page, which must not be swapped into a part of this one.
document.addEventListener("htmx:before:swap", (event) => {
  if (event.detail.ctx.response?.status !== 403) return;
  event.preventDefault();
  toast("Greenroom has restarted. Open the new link that it printed.");
});

for (const done of toasts.querySelectorAll(".good")) setTimeout(() => done.remove(), 8000);
document.querySelector("[aria-invalid=true]")?.focus();

// A form that takes a while says so in its status.
document.addEventListener("submit", ({ target: form }) => {
  if (form.dataset.busy) form.querySelector("[role=status]").textContent = form.dataset.busy;
});
