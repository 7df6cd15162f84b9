// The SQL page's history. Only what the server has cleared of personal values goes in the browser's
// store. Drafts, and queries that failed or are still running, stay with this tab's page.

import { editor } from "./sql-editor.js";

const MAX_ENTRIES = 30;
const MAX_LENGTH = 50_000; // The browser's store is small.
const SAVE_DELAY_MS = 300;

const panel = document.getElementById("history");
const { user } = document.getElementById("editor").dataset;
const key = `sql-history ${user}`;
const tab = history.state?.user === user ? history.state : { user, drafts: [], text: null };
let lastRun = null;
let saving;

// `kept` is `sql` as the server gave it back.
export function remember(sql, kept) {
  lastRun = sql.trim();
  tab.drafts = tab.drafts.filter((draft) => draft !== lastRun);
  if (kept.length <= MAX_LENGTH) localStorage.setItem(key, JSON.stringify(withFirst(kept.trim(), stored())));
  show();
}

export function keepDraft() {
  const sql = editor.getValue().trim();
  if (sql && sql !== lastRun && !stored().includes(sql)) tab.drafts = withFirst(sql, tab.drafts);
  show();
}

function stored() {
  return JSON.parse(localStorage.getItem(key) ?? "[]");
}

function withFirst(sql, entries) {
  return [sql, ...entries.filter((earlier) => earlier !== sql)].slice(0, MAX_ENTRIES);
}

function saveTab() {
  history.replaceState({ ...tab, text: editor.getValue() }, "");
}

function show() {
  const items = [...tab.drafts.map((sql) => item(sql, "draft")), ...stored().map((sql) => item(sql, ""))];
  panel.hidden = items.length === 0;
  panel.querySelector("ol").replaceChildren(...items);
  saveTab();
}

function item(sql, className) {
  const button = Object.assign(document.createElement("button"), { type: "button", className, textContent: sql, title: sql });
  button.addEventListener("click", () => {
    keepDraft();
    editor.setValue(sql, 1);
    saveTab();
    editor.focus();
  });
  const entry = document.createElement("li");
  entry.append(button);
  return entry;
}

if (tab.text !== null) editor.session.setValue(tab.text); // The page was loaded again.
editor.on("input", () => {
  clearTimeout(saving); // Browsers limit how often a page may replace its state.
  saving = setTimeout(saveTab, SAVE_DELAY_MS);
});
show();
