// The first run's forms. The server never sends a key back, so after an error the browser keeps what was typed.

import { parse, post } from "./console.js";

document.addEventListener("submit", async (event) => {
  const form = event.target;
  if (!form.dataset.busy) return;
  event.preventDefault();
  const status = form.querySelector("[role=status]");
  if (status.textContent) return;
  status.textContent = form.dataset.busy;
  const response = await post(form.action, new URLSearchParams(new FormData(form)));
  status.textContent = "";
  if (!response) return;
  if (response.ok) return location.assign(response.headers.get("HX-Redirect"));
  const marked = parse(await response.text()).querySelector("form[data-busy]");
  for (const [name, value] of new FormData(form)) marked.elements[name].value = value;
  form.replaceWith(marked);
  (marked.querySelector("[aria-invalid=true]") ?? marked.querySelector("input")).focus();
  marked.querySelector("[role=alert]").scrollIntoView({ block: "center" });
});
