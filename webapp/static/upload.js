// Sends dropped or chosen files one after another, since the lake loads them in upload order.

import { announce, refresh } from "./live.js";

const form = document.getElementById("upload");
let last = Promise.resolve();
let unfinished = 0;

function enqueue(file) {
  const item = document.getElementById("queued").content.firstElementChild.cloneNode(true);
  const cancelling = new AbortController();
  item.querySelector("bdi").textContent = file.name;
  item.querySelector("button").addEventListener("click", () => {
    cancelling.abort();
    item.remove();
  });
  document.getElementById("queue").append(item);
  unfinished += 1;
  last = last
    .then(() => cancelling.signal.aborted || upload(file, item, cancelling.signal))
    .finally(() => (unfinished -= 1));
}

async function upload(file, item, signal) {
  const remark = item.querySelector(".remark");
  const bar = item.querySelector("progress");
  let accepted;
  try {
    checkSize(file);
    accepted = await send(file, signal, (share) => {
      bar.value = share;
      remark.textContent = `Uploading, ${Math.floor(share * 100)}%`;
    });
    remark.textContent = "Uploaded";
    announce(`${file.name} is uploaded.`);
  } catch (error) {
    remark.textContent = error.message;
    remark.className = "field-error";
    remark.role = "alert";
  }
  bar.remove();
  item.querySelector("button").textContent = "Dismiss";
  if (!accepted) return;
  await refresh();
  // The list of files now shows its progress, unless a search hides it there.
  if (document.getElementById(`file-${accepted.id}`)) item.remove();
}

// The server checks too, but a browser hears its refusal only after sending everything.
function checkSize(file) {
  const { limitMb } = form.dataset;
  if (file.size > limitMb * 1024 * 1024) {
    throw new Error(`The file is larger than ${limitMb} MB. Compress it as gzip or zip, or split it into smaller files.`);
  }
}

// `fetch` cannot report the progress of an upload.
function send(file, signal, onProgress) {
  return new Promise((resolve, reject) => {
    const fail = (message) => reject(new Error(message));
    const request = new XMLHttpRequest();
    request.open("POST", form.dataset.api);
    request.responseType = "json";
    request.setRequestHeader("X-CSRFToken", form.elements.csrf_token.value);
    request.upload.onprogress = (event) => onProgress(event.total ? event.loaded / event.total : 0);
    request.onload = () => {
      if (request.status === 202) resolve(request.response);
      else if (request.status === 401) fail("You have been signed out. Reload the page, sign in and try again.");
      else fail(request.response?.error?.message ?? "The site could not take the file. Try again in a minute.");
    };
    request.onerror = request.onabort = () => fail("The upload broke off. Check your connection and try again.");
    signal.onabort = () => request.abort();
    const body = new FormData();
    body.append("file", file);
    request.send(body);
  });
}

function enhance() {
  const input = form.elements.file;
  input.multiple = true;
  input.className = "visually-hidden";
  input.labels[0].className = "btn btn-primary";
  form.querySelector("button").hidden = true;
  form.querySelector(".drop-words").hidden = false;
  input.addEventListener("change", () => {
    [...input.files].forEach(enqueue);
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
    [...event.dataTransfer.files].forEach(enqueue);
  });
  window.addEventListener("beforeunload", (event) => unfinished && event.preventDefault());
}

if (form) enhance();
