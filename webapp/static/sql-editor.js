// Puts Ace in the place of the page's SQL field, which stays in the form and holds the same text.

const SCHEMAS = ["gold", "silver", "bronze", "quarantine"];

const field = document.getElementById("sql");
const wasTyping = document.activeElement === field; // On a slow line, this script comes late.
let tables = {};

// Ace then adds no style element, which the content security policy would refuse.
ace.config.set("useStrictCSP", true);

const frame = Object.assign(document.createElement("div"), { className: "sql-editor" });
const replaced = field.closest(".editor") ?? field;
replaced.after(frame);
replaced.hidden = true;

export const editor = ace.edit(frame, {
  value: field.value,
  mode: "ace/mode/sql",
  newLineMode: "unix",
  minLines: field.rows,
  maxLines: 30,
  tabSize: 2,
  behavioursEnabled: false,
  displayIndentGuides: false,
  highlightActiveLine: false,
  showFoldWidgets: false,
  showPrintMargin: false,
  enableBasicAutocompletion: [{ getCompletions, triggerCharacters: ["."] }],
  enableLiveAutocompletion: true,
});
editor.renderer.setScrollMargin(6, 6);
const completer = ace.require("ace/autocomplete").Autocomplete.for(editor);
editor.on("change", () => {
  field.value = editor.getValue();
  completer.autoSelect = false; // While typing, Enter starts a new line unless a name was picked.
});
// Tab goes on to the next control, and the browser keeps its own shortcuts.
editor.commands.removeCommands(["indent", "outdent", "find", "replace", "gotoline", "showSettingsMenu", "openCommandPalette"]);

// The label and the error summary now lead to Ace's own input.
const input = editor.textInput.getElement();
const [label] = field.labels;
field.removeAttribute("id");
input.id = "sql";
label.id = "sql-label";
input.setAttribute("aria-labelledby", label.id);
input.setAttribute("aria-describedby", field.getAttribute("aria-describedby"));
input.ariaInvalid = field.ariaInvalid;
if (wasTyping) {
  const [start, end] = [field.selectionStart, field.selectionEnd].map((at) => editor.session.doc.indexToPosition(at));
  editor.selection.setRange({ start, end });
  editor.focus();
}

function getCompletions(_, session, position, prefix, offer) {
  const before = session.getLine(position.row).slice(0, position.column - prefix.length);
  const kind = session.getTokenAt(position.row, position.column);
  const inText = kind?.type === "comment" || before.split("'").length % 2 === 0;
  const names = inText ? [] : namesAfter(before, session.getValue().toLowerCase());
  const found = names.filter(([name]) => name.includes(prefix.toLowerCase()));
  offer(null, found.map(([name, meta]) => ({ caption: name, value: before.endsWith('"') ? name : quoted(name), meta })));
}

// Each name that can follow `before`, with a word on what it is.
function namesAfter(before, sql) {
  const tableNames = Object.keys(tables).map((name) => [name, "table"]);
  const qualifier = before.match(/(\w+)"?\."?$/)?.[1].toLowerCase();
  if (SCHEMAS.includes(qualifier)) return tableNames;
  const words = new Set(sql.match(/\w+/g));
  const named = Object.keys(tables).filter((name) => words.has(name));
  const columns = [...new Map((named.length ? named : Object.keys(tables)).flatMap((name) => tables[name]))];
  if (qualifier) return /^\d+$/.test(qualifier) ? [] : columns;
  const schemas = SCHEMAS.map((name) => [name, "schema"]);
  return /\b(from|join)\s+"?$/i.test(before) ? [...tableNames, ...schemas] : [...columns, ...tableNames];
}

function quoted(name) {
  const isKeyword = editor.session.getMode().getTokenizer().getLineTokens(name).tokens[0]?.type === "keyword";
  return /^[a-z_]\w*$/.test(name) && !isKeyword ? name : `"${name.replaceAll('"', '""')}"`;
}

fetch(document.getElementById("sql-tables").href)
  .then((response) => response.json())
  .then((found) => {
    tables = found;
    frame.dataset.completes = "";
  });
