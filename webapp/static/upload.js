// Sends dropped or chosen files one after another, since the lake loads them in upload order.

import { announce, refresh } from "./live.js";

const BROKE_OFF = "The upload broke off. Check your connection and try again.";
const NO_ANSWER = "The whole file was sent, but no answer came, so it may have been stored. Look in the list of files before you send it again.";

const form = document.getElementById("upload");
let last = Promise.resolve();
let unfinished = 0;

function enqueueAll(files) {
  const date = form.elements.as_of;
  if (!date.reportValidity()) return;
  const chosen = form.dataset.replaces ? files.slice(0, 1) : files;
  chosen.forEach((file) => enqueue(file, date.value));
  date.value = ""; // Otherwise it would pass unnoticed to the next files.
}

function enqueue(file, asOf) {
  const item = document.getElementById("queued").content.firstElementChild.cloneNode(true);
  const cancelling = new AbortController();
  const entry = { file, asOf, item, signal: cancelling.signal, isUnderWay: false };
  item.querySelector("bdi").textContent = asOf ? `${file.name}, as of ${asOf}` : file.name;
  item.querySelector("[value=cancel]").addEventListener("click", () => {
    cancelling.abort();
    if (entry.isUnderWay) item.querySelector(".remark").textContent = "Cancelling";
    else item.remove();
  });
  document.getElementById("queue").append(item);
  unfinished += 1;
  last = last
    .then(() => cancelling.signal.aborted || upload(entry))
    .then((page) => {
      unfinished -= 1;
      if (page instanceof URL) location.assign(page);
    });
}

// Returns the page to go on to, if any.
async function upload(entry) {
  const { file, asOf, item, signal } = entry;
  const remark = item.querySelector(".remark");
  const bar = item.querySelector("progress");
  let accepted;
  entry.isUnderWay = true;
  try {
    checkSize(file);
    const replaces = form.dataset.replaces ?? (await whenFree(entry, () => askAboutNamesake(entry)));
    const query = new URLSearchParams(Object.entries({ replaces, asOf }).filter(([, value]) => value));
    const showProgress = (share) => {
      bar.value = share;
      remark.textContent = `Uploading, ${Math.floor(share * 100)}%`;
    };
    accepted = await whenFree(entry, () => send(file, query, signal, showProgress));
    if (!signal.aborted) remark.textContent = "Uploaded";
    else remark.textContent = accepted ? await takeBack(accepted) : "Cancelled.";
    announce(`${file.name}: ${remark.textContent}`);
  } catch (error) {
    remark.textContent = error.message;
    remark.className = "field-error";
    remark.role = "alert";
  }
  entry.isUnderWay = false;
  bar.remove();
  item.querySelector("[value=cancel]").textContent = "Dismiss";
  const isKept = accepted && !signal.aborted;
  if (isKept && form.dataset.page) return new URL(accepted.id, new URL(form.dataset.page, location.href));
  await refresh();
  // The list of files now shows its progress, unless a search hides it there.
  if (isKept && document.getElementById(`file-${accepted.id}`)) item.remove();
}

// Waits as long as the site asks, so that one busy moment does not fail every file in the queue.
async function whenFree({ item, signal }, attempt) {
  while (!signal.aborted) {
    try {
      return await attempt();
    } catch (error) {
      if (!error.retryAfter) throw error;
      item.querySelector("progress").value = 0;
      item.querySelector(".remark").textContent = `${error.message} This page will try again by itself.`;
      await new Promise((resolve) => {
        setTimeout(resolve, signal.aborted ? 0 : error.retryAfter * 1000);
        signal.onabort = resolve;
      });
    }
  }
  return null;
}

// Returns the value for `replaces`.
async function askAboutNamesake({ file, item, signal }) {
  const found = await ask(`${form.dataset.namesake}?${new URLSearchParams({ name: file.name })}`);
  const [namesake] = found.items;
  if (!namesake || signal.aborted) return "none";
  const choices = item.querySelector(".actions");
  const question = `A file of this name was uploaded on ${new Date(namesake.uploadedAt).toLocaleString()}. Is this a correction of it?`;
  item.querySelector(".remark").textContent = question;
  announce(`${file.name}: ${question}`);
  choices.hidden = false;
  choices.scrollIntoView({ block: "nearest" });
  const answer = await new Promise((resolve) => {
    choices.onclick = (event) => event.target.value && resolve(event.target.value);
    signal.onabort = resolve;
  });
  choices.hidden = true;
  return answer === "replace" ? namesake.id : "none";
}

async function takeBack({ id }) {
  const cancelled = await ask(form.dataset.cancel, { ids: [id] }).catch(() => null);
  return cancelled?.items.length
    ? "The whole file had already arrived. It is archived, and was not read."
    : "It was too late to cancel: the file is stored. To take it back, archive it on its page.";
}

async function ask(url, body) {
  const headers = { "X-CSRFToken": form.elements.csrf_token.value };
  const options = body && { method: "POST", headers, body: JSON.stringify(body) };
  const response = await fetch(url, options).catch(() => Promise.reject(new Error(BROKE_OFF)));
  const answer = await response.json().catch(() => null);
  if (!response.ok) throw refusal(response.status, answer, response.headers.get("Retry-After"));
  return answer;
}

function refusal(status, answer, retryAfter) {
  if (status === 401) return new Error("You have been signed out. Reload the page, sign in and try again.");
  const error = new Error(answer?.error?.message ?? "The site could not take the file. Try again in a minute.");
  if (status === 429) error.retryAfter = Number(retryAfter);
  return error;
}

// The server checks too, but a browser hears its refusal only after sending everything.
function checkSize(file) {
  const { limitMb } = form.dataset;
  if (file.size > limitMb * 1024 * 1024) {
    throw new Error(`The file is larger than ${limitMb} MB. Compress it as gzip or zip, or split it into smaller files.`);
  }
}

// Gives the stored file, or null if it was cancelled in time. `fetch` cannot report progress.
function send(file, query, signal, onProgress) {
  return new Promise((resolve, reject) => {
    if (signal.aborted) return resolve(null);
    const fail = (message) => reject(new Error(message));
    const request = new XMLHttpRequest();
    let isSent = false;
    request.open("POST", `${form.dataset.api}?${query}`);
    request.responseType = "json";
    request.setRequestHeader("X-CSRFToken", form.elements.csrf_token.value);
    request.upload.onprogress = (event) => {
      isSent = event.loaded === event.total;
      onProgress(event.total ? event.loaded / event.total : 0);
    };
    request.onload = () => {
      if (request.status === 202) resolve(request.response);
      else if (request.status >= 500 && !request.response?.error) fail(NO_ANSWER); // A proxy gave up.
      else reject(refusal(request.status, request.response, request.getResponseHeader("Retry-After")));
    };
    request.onerror = () => fail(isSent ? NO_ANSWER : BROKE_OFF);
    request.onabort = () => resolve(null);
    // After the last byte the server stores the file anyway, so its answer is needed.
    signal.onabort = () => isSent || request.abort();
    const body = new FormData();
    body.append("file", file);
    request.send(body);
  });
}

function enhance() {
  const input = form.elements.file;
  input.multiple = !form.dataset.replaces;
  input.className = "visually-hidden";
  input.labels[0].className = "btn btn-primary";
  form.querySelector("button").hidden = true;
  form.querySelector(".drop-words").hidden = false;
  form.addEventListener("submit", (event) => event.preventDefault()); // Enter in the date would send it.
  input.addEventListener("change", () => {
    enqueueAll([...input.files]);
    input.value = "";
  });

  // Accept a drop anywhere on the page, or a near miss would make the browser open the file.
  document.addEventListener("dragover", (event) => {
    event.preventDefault();
    form.classList.add("over");
  });
  document.addEventListener("dragleave", () => form.classList.remove("over"));
  document.addEventListener("drop", (event) => {
    event.preventDefault();
    form.classList.remove("over");
    enqueueAll([...event.dataTransfer.files]);
  });
  window.addEventListener("beforeunload", (event) => unfinished && event.preventDefault());
}

if (form) enhance();
