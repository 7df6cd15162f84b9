// Keeps the parts of a page that are marked `data-live` fresh, by fetching the same page again.

const MIN_WAIT = 700;
const MAX_WAIT = 5000;

let timer;
let wait = MIN_WAIT;
let newest = 0;

export async function fetchPage(url, options = {}) {
  const response = await fetch(url, { ...options, headers: { "X-Refresh": "1" } });
  const page = new DOMParser().parseFromString(await response.text(), "text/html");
  return { response, page };
}

export function announce(text) {
  document.getElementById("announcer").textContent = text;
}

export async function refresh() {
  const requestId = ++newest;
  try {
    const { response, page } = await fetchPage(location.href);
    if (requestId !== newest) return; // A later request has overtaken this one.
    // The user is signed out or has lost access. Reload, so that the page says which.
    if (response.redirected || response.status === 404) return location.assign(location.href);
    showUnreachable(response.status >= 500);
    const changed = [...document.querySelectorAll("[data-live]")].filter((part) => update(part, page));
    wait = changed.length ? MIN_WAIT : Math.min(wait * 1.2, MAX_WAIT);
  } catch {
    wait = MAX_WAIT; // The site is restarting, or the network is down.
    showUnreachable(true);
  }
  watch();
}

export function watch() {
  clearTimeout(timer);
  if (document.querySelector('[data-live="busy"]') && !document.hidden) {
    timer = setTimeout(refresh, wait);
  }
}

function showUnreachable(isUnreachable) {
  document.getElementById("unreachable").hidden = !isUnreachable;
}

function update(part, page) {
  const fresh = page.getElementById(part.id);
  if (!fresh) return false;
  if (fresh.dataset.announcement && fresh.dataset.announcement !== part.dataset.announcement) announce(fresh.dataset.announcement);
  // A confirmation such as "The file is being archived" is out of date once work starts or ends.
  if (fresh.dataset.live !== part.dataset.live) document.querySelectorAll("[data-confirmation]").forEach((each) => each.remove());
  Object.assign(part.dataset, fresh.dataset);
  if (fresh.textContent === part.textContent) return false;

  const focused = part.contains(document.activeElement) && identity(document.activeElement);
  part.replaceChildren(...fresh.childNodes);
  if (focused) [...part.querySelectorAll("a, button")].find((each) => identity(each) === focused)?.focus();
  return true;
}

function identity(element) {
  return element.getAttribute("href") ?? element.form?.getAttribute("action");
}

document.addEventListener("visibilitychange", watch);
