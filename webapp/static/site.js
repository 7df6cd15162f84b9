// Enhancements for every page. Each page also works without them.

import { announce, watch } from "./live.js";

export function focusSummary() {
  document.querySelector(".error-summary")?.focus();
}

function offerCopy(button) {
  button.hidden = false;
  button.addEventListener("click", async () => {
    const field = document.getElementById(button.dataset.copy);
    field.select();
    // The clipboard exists only on HTTPS and localhost. Elsewhere the text is just selected.
    if (!navigator.clipboard) return;
    await navigator.clipboard.writeText(field.value);
    button.textContent = "Copied";
    announce("Copied");
  });
}

// Fills in a code from the name, until the user types one of their own.
function suggestCode(code) {
  const name = code.form.elements[code.dataset.codeFrom];
  if (name === code) return;
  let suggested = "";
  name.addEventListener("input", () => {
    if (code.value !== suggested) return;
    const plain = name.value.normalize("NFKD").replace(/\p{M}/gu, "").toLowerCase();
    code.value = suggested = plain.replace(/[^a-z0-9]+/g, "_").slice(0, 30).replace(/^_|_$/g, "");
  });
}

// Shows line numbers beside a text area, since errors in SQL and contracts refer to them.
function numberLines(area) {
  const frame = Object.assign(document.createElement("div"), { className: "editor" });
  const numbers = Object.assign(document.createElement("pre"), { className: "code", ariaHidden: "true" });
  const wasTyping = document.activeElement === area; // Moving it takes the focus away.
  area.replaceWith(frame);
  frame.append(numbers, area);
  if (wasTyping) area.focus();
  area.wrap = "off";
  const draw = () => {
    numbers.textContent = area.value.split("\n").map((_, index) => index + 1).join("\n") + "\n\n";
    numbers.scrollTop = area.scrollTop;
  };
  area.addEventListener("input", draw);
  area.addEventListener("scroll", draw);
  draw();
}

// The second click of a double click can land on the next page, and on another button there.
document.addEventListener("click", (event) => {
  const button = event.target.closest("button");
  if (event.detail > 1 && button?.type === "submit" && button.form?.method === "post") event.preventDefault();
});

// After Back, a button is pressed on purpose, so the server must not take it for a repeat.
window.addEventListener("pageshow", (event) => {
  if (!event.persisted) return;
  for (const id of document.getElementsByName("form_id")) id.value += Math.random();
});

document.addEventListener("submit", (event) => {
  const { confirm, signOut } = event.target.dataset;
  if (confirm && !window.confirm(confirm)) event.preventDefault();
  if (signOut !== undefined) localStorage.clear(); // The SQL history can quote data.
});

document.querySelectorAll("[data-copy]").forEach(offerCopy);
document.querySelectorAll("[data-code-from]").forEach(suggestCode);
document.querySelectorAll("textarea.numbered").forEach(numberLines);
focusSummary();
watch();
