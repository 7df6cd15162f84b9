// Runs a query without leaving the page, so that it can be cancelled, and keeps the history.

import { announce, fetchPage } from "./live.js";
import { focusSummary } from "./site.js";

const MAX_HISTORY = 30;

const byId = (id) => document.getElementById(id);
const form = byId("editor");
const editor = form.elements.sql;
const historyKey = `sql-history ${form.dataset.user}`;
let running = null;

async function run() {
  if (running) return;
  const body = new URLSearchParams(new FormData(form));
  running = { id: randomId(), waiting: new AbortController() };
  body.set("query_id", running.id);
  remember(editor.value.trim());
  showRunning(true);
  try {
    const { page } = await fetchPage(form.action, { method: "POST", body, signal: running.waiting.signal });
    if (page.getElementById("result")) showOutcome(page);
    else showMessage("The query did not run. Reload the page; your SQL is kept in the history.");
  } catch (error) {
    showMessage(error.name === "AbortError" ? "The query was cancelled." : "The site did not answer. Try again.");
  }
  running = null;
  showRunning(false);
}

async function cancel() {
  const query = running;
  const headers = { "X-CSRFToken": form.elements.csrf_token.value };
  // The query is unknown until its request has arrived, so ask until it is found or has ended.
  while (running === query) {
    const response = await fetch(`${form.dataset.cancel}/${query.id}`, { method: "DELETE", headers });
    if (response.status !== 404) return query.waiting.abort();
    await new Promise((resolve) => setTimeout(resolve, 300));
  }
}

function showRunning(isRunning) {
  byId("cancel").hidden = !isRunning;
  byId("run").ariaDisabled = byId("result").ariaBusy = String(isRunning);
  byId("run").classList.toggle("disabled", isRunning);
}

function showOutcome(page) {
  for (const id of ["messages", "sql-notes", "result"]) byId(id).replaceChildren(...page.getElementById(id).childNodes);
  const failed = byId("sql-notes").querySelector(".field-error") !== null;
  editor.ariaInvalid = String(failed);
  editor.closest(".field").classList.toggle("invalid", failed);
  document.title = page.title;
  if (failed) focusSummary();
  else announce(byId("result").querySelector("h2").textContent);
}

function showMessage(text) {
  byId("result").replaceChildren(Object.assign(document.createElement("p"), { className: "panel", textContent: text }));
  announce(text);
}

// `crypto.randomUUID` exists only on HTTPS and localhost.
function randomId() {
  const hex = [...crypto.getRandomValues(new Uint8Array(16))].map((byte) => byte.toString(16).padStart(2, "0"));
  return hex.join("").replace(/(.{8})(.{4})(.{4})(.{4})/, "$1-$2-$3-$4-");
}

function history() {
  return JSON.parse(localStorage.getItem(historyKey) ?? "[]");
}

function remember(sql) {
  if (!sql || sql.length > 50_000) return; // The browser's store is small.
  const kept = [sql, ...history().filter((earlier) => earlier !== sql)].slice(0, MAX_HISTORY);
  localStorage.setItem(historyKey, JSON.stringify(kept));
  showHistory();
}

function showHistory() {
  const items = history().map((sql) => {
    const button = Object.assign(document.createElement("button"), { type: "button", textContent: sql, title: sql });
    button.addEventListener("click", () => write(sql, 0, editor.value.length));
    const item = document.createElement("li");
    item.append(button);
    return item;
  });
  byId("history").hidden = items.length === 0;
  byId("history").querySelector("ol").replaceChildren(...items);
}

function write(text, start = editor.selectionStart, end = editor.selectionEnd) {
  editor.setRangeText(text, start, end, "end");
  editor.dispatchEvent(new Event("input"));
  editor.focus();
}

form.addEventListener("submit", (event) => {
  if (event.submitter !== byId("run")) return;
  event.preventDefault();
  run();
});
editor.addEventListener("keydown", (event) => {
  if (event.key === "Enter" && (event.ctrlKey || event.metaKey)) run();
});
byId("cancel").addEventListener("click", cancel);
byId("tables").addEventListener("click", ({ target: { dataset } }) => {
  if (!dataset.insert) return;
  const startsAfresh = "table" in dataset && !editor.value.trim();
  write(startsAfresh ? `SELECT *\nFROM ${dataset.insert}\nLIMIT 100` : dataset.insert);
});
byId("table-search").addEventListener("submit", async (event) => {
  event.preventDefault(); // Loading the page again would lose the query.
  const { page } = await fetchPage(`${form.action}?${new URLSearchParams(new FormData(event.target))}`);
  byId("tables").replaceChildren(...(page.getElementById("tables")?.childNodes ?? []));
});

byId("shortcut").hidden = false;
showHistory();
