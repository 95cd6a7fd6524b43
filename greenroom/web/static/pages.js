// Dropping files, rows that can be added, and a question before unsaved work is left.

const zone = document.querySelector("form[data-drop]");
if (zone) {
  const input = zone.querySelector("[type=file]");
  const hasFiles = (event) => event.dataTransfer?.types.includes("Files");
  input.addEventListener("change", () => input.files.length && zone.requestSubmit());
  document.addEventListener("dragover", (event) => {
    if (!hasFiles(event)) return;
    event.preventDefault();
    document.body.classList.add("dropping");
  });
  document.addEventListener("dragleave", (event) => event.relatedTarget || document.body.classList.remove("dropping"));
  document.addEventListener("drop", (event) => {
    if (!hasFiles(event)) return;
    event.preventDefault();
    document.body.classList.remove("dropping");
    input.files = event.dataTransfer.files;
    zone.requestSubmit();
  });
}

function addRow(list) {
  const spare = list.querySelector("[data-spare]");
  const number = Number(list.dataset.next ?? Number(spare.dataset.spare) + 1);
  list.dataset.next = number + 1;
  const row = spare.cloneNode(true);
  const numbered = `${list.dataset.rows}.${spare.dataset.spare}`;
  delete row.dataset.spare;
  for (const element of row.querySelectorAll("*")) {
    for (const name of ["name", "id", "for", "aria-describedby"].filter((name) => element.hasAttribute(name))) {
      element.setAttribute(name, element.getAttribute(name).replace(numbered, `${list.dataset.rows}.${number}`));
    }
  }
  spare.before(row);
  row.open = true;
  row.querySelector("input, textarea").focus();
}

const guarded = document.querySelector("form[data-guard]");
if (guarded) {
  guarded.addEventListener("input", ({ target }) => target.form === guarded && (guarded.dataset.guard = "changed"));
  guarded.addEventListener("submit", () => (guarded.dataset.guard = ""));
  addEventListener("beforeunload", (event) => guarded.dataset.guard && event.preventDefault());
  guarded.addEventListener("click", ({ target }) => {
    const list = target.closest("[data-rows]");
    if (target.closest("[data-add]")) addRow(list);
    if (!target.closest("[data-clear]")) return;
    target.closest(".row").remove();
    list.querySelector("[data-add]").focus();
    guarded.dataset.guard = "changed";
  });
}

// After a failure the words stay, so that they can be sent again.
let sent = "";
const words = document.querySelector("[name=try_words]");
words?.form.addEventListener("submit", () => (sent = words.value));
document.addEventListener("htmx:after:swap", (event) => {
  const { response, sourceElement } = event.detail.ctx;
  if (sourceElement === zone) document.getElementById("receipts")?.scrollIntoView({ block: "nearest" });
  if (!words || sourceElement !== words.form || response.status !== 200) return;
  if (words.value === sent) words.value = "";
  document.getElementById("tried").scrollTop = 1e9;
});
