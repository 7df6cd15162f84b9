// Runs a query without leaving the page, so that it can be cancelled.

import { announce, fetchPage, refresh } from "./live.js";
import { focusSummary } from "./site.js";
import { offerChart } from "./sql-chart.js";
import { editor } from "./sql-editor.js";
import { keepDraft, remember } from "./sql-history.js";

const DOWNLOAD_START_MS = 1500;

const byId = (id) => document.getElementById(id);
const form = byId("editor");
let running = null;

async function run() {
  if (running) return;
  const body = new URLSearchParams(new FormData(form));
  running = { id: randomId(), waiting: new AbortController() };
  body.set("query_id", running.id);
  keepDraft();
  clearError();
  showRunning(true);
  try {
    const { page } = await fetchPage(form.action, { method: "POST", body, signal: running.waiting.signal });
    if (page.getElementById("result")) showOutcome(page, body.get("sql"));
    else showMessage("The query did not run. Reload the page; your SQL is kept.");
  } catch (error) {
    showMessage(error.name === "AbortError" ? "The query was cancelled." : "The site did not answer. Try again.");
  }
  running = null;
  showRunning(false);
  if (byId("running").dataset.live === "busy") refresh();
}

async function cancel() {
  const query = running;
  // The query is unknown until its request has arrived, so ask until it is found or has ended.
  while (running === query) {
    const response = await fetch(`${form.dataset.cancel}/${query.id}`, cancelling());
    if (response.status !== 404) return query.waiting.abort();
    await new Promise((resolve) => setTimeout(resolve, 300));
  }
}

function cancelling() {
  return { method: "DELETE", headers: { "X-CSRFToken": form.elements.csrf_token.value } };
}

function showRunning(isRunning) {
  byId("cancel").hidden = !isRunning;
  byId("run").ariaDisabled = byId("result").ariaBusy = String(isRunning);
  byId("run").classList.toggle("disabled", isRunning);
}

function showFailed(failed) {
  byId("sql").ariaInvalid = String(failed);
  byId("sql").closest(".field").classList.toggle("invalid", failed);
}

function clearError() {
  for (const id of ["messages", "sql-notes"]) byId(id).replaceChildren();
  showFailed(false);
  document.title = document.title.replace("Error: ", "");
}

function showOutcome(page, sql) {
  for (const id of ["messages", "sql-notes", "result"]) byId(id).replaceChildren(...page.getElementById(id).childNodes);
  const failed = byId("sql-notes").querySelector(".field-error") !== null;
  showFailed(failed);
  document.title = page.title;
  offerChart();
  if (failed) return focusSummary();
  remember(sql, byId("result").firstElementChild.dataset.history);
  announce(byId("result").querySelector("h2").textContent);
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

form.addEventListener("submit", (event) => {
  if (event.submitter === byId("run")) {
    event.preventDefault();
    run();
  } else if (event.submitter.name === "step") {
    clearError();
    setTimeout(refresh, DOWNLOAD_START_MS); // A download that is still running then gets listed.
  }
});
editor.commands.addCommand({ name: "run", bindKey: { win: "Ctrl-Enter", mac: "Command-Enter|Ctrl-Enter" }, exec: run });
byId("running").addEventListener("submit", async (event) => {
  event.preventDefault(); // Loading the page again would lose the result.
  await fetch(`${form.dataset.cancel}/${event.target.closest("li").dataset.query}`, cancelling());
  refresh();
});
byId("cancel").addEventListener("click", cancel);
byId("tables").addEventListener("click", ({ target: { dataset } }) => {
  if (!dataset.insert) return;
  const startsAfresh = "table" in dataset && !editor.getValue().trim();
  editor.insert(startsAfresh ? `SELECT *\nFROM ${dataset.insert}\nLIMIT 100` : dataset.insert);
  editor.focus();
});
byId("table-search").addEventListener("submit", async (event) => {
  event.preventDefault(); // Loading the page again would lose the query.
  const { page } = await fetchPage(`${form.action}?${new URLSearchParams(new FormData(event.target))}`);
  byId("tables").replaceChildren(...(page.getElementById("tables")?.childNodes ?? []));
});

byId("shortcut").hidden = false;
offerChart();
