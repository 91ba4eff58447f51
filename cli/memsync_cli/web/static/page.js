// Keys, filters that apply as you type, and keeping the page current. Pages work without this.
"use strict";

const EVERY = 2500; // milliseconds between two looks for changes
const PATIENCE = 15000; // for an answer. A suspended command or a dead ssh tunnel never gives one
const main = document.querySelector("main");
let latestRequest = 0;

// Keeping the page current: ask for it again, and change only what differs.

async function ask(address) {
  const waiting = setTimeout(showEnded, PATIENCE, true);
  const answer = await fetch(address).catch(() => null);
  clearTimeout(waiting);
  const isThere = Boolean(answer) && answer.status !== 403;
  showEnded(!isThere);
  return isThere ? answer : null;
}

function showEnded(hasEnded) {
  document.getElementById("ended").hidden = !hasEnded;
  document.body.classList.toggle("ended", hasEnded);
}

async function refresh() {
  const request = ++latestRequest;
  const answer = await ask(main.dataset.address);
  const page = answer && new DOMParser().parseFromString(await answer.text(), "text/html");
  const fresh = page?.querySelector("main");
  if (!fresh || request !== latestRequest) return;
  // What is being edited or decided on stays as it is, and only says that it is out of date.
  const still = main.querySelector("[data-still]");
  if (still) {
    const now = fresh.querySelector("[data-still]");
    const notice = still.querySelector("[data-outdated]");
    notice.hidden = now?.dataset.still === still.dataset.still;
    if (now && still.id === "editor") notice.textContent = now.querySelector("[data-outdated]").textContent;
  } else {
    keepingFocus(() => patch(main, fresh));
  }
}

// Patching reuses elements, so the focus must go with what a link or a button does.
function keepingFocus(change) {
  const purpose = (it) => [it.href ?? it.form?.action, it.name, it.value, it.href && it.textContent].join();
  const focused = main.querySelector("a:focus, button:focus");
  const wanted = focused && purpose(focused);
  change();
  if (!focused || (focused.isConnected && purpose(focused) === wanted)) return;
  focused.blur();
  [...main.querySelectorAll("a, button")].find((it) => purpose(it) === wanted)?.focus({ preventScroll: true });
}

function patch(node, fresh) {
  if (node.isEqualNode(fresh)) return;
  if (!node.tagName || node.tagName !== fresh.tagName || node.id !== fresh.id) {
    node.replaceWith(fresh);
    return;
  }
  // A list that shifted under its selection would move a note to another project than was chosen.
  if (node.matches(".menu[open]")) return;
  if (node.open) fresh.open = true;
  for (const { name } of [...node.attributes]) if (!fresh.hasAttribute(name)) node.removeAttribute(name);
  for (const { name, value } of fresh.attributes) {
    if (node.getAttribute(name) !== value) node.setAttribute(name, value);
  }
  const children = [...node.childNodes];
  const wanted = [...fresh.childNodes];
  wanted.forEach((child, at) => (children[at] ? patch(children[at], child) : node.append(child)));
  children.slice(wanted.length).forEach((child) => child.remove());
}

function watch() {
  setTimeout(async () => {
    try {
      if (!document.hidden) await refresh();
    } finally {
      watch();
    }
  }, EVERY);
}

watch();
document.addEventListener("visibilitychange", () => document.hidden || refresh());

// Filters.

let typing;
document.addEventListener("input", ({ target: { form } }) => {
  if (form?.matches("[data-submit]")) form.submit();
  if (!form?.matches("[data-live]")) return;
  clearTimeout(typing);
  typing = setTimeout(() => {
    const query = new URLSearchParams([...new FormData(form)].filter(([, value]) => value));
    main.dataset.address = `${location.pathname}?${query}`;
    history.replaceState(null, "", main.dataset.address);
    refresh();
  }, 150);
});

// Keys. An element says which one it answers to, in `data-key`.

document.addEventListener("keydown", (event) => {
  const menu = document.querySelector(".menu[open]");
  if (event.key === "Escape" && menu) {
    menu.open = false;
    menu.querySelector("summary").focus();
    return;
  }
  if (event.ctrlKey || event.metaKey || event.altKey || event.repeat) return;
  if (event.target.matches("input, textarea, select")) return;
  const element = [...document.querySelectorAll("[data-key]")].find((one) => one.dataset.key === event.key);
  if (!element) return;
  event.preventDefault();
  if (element.matches("input")) element.focus();
  else element.click();
});

document.addEventListener("click", ({ target }) => {
  for (const menu of document.querySelectorAll(".menu[open]")) menu.open = menu.contains(target);
});
document.addEventListener("toggle", ({ target }) => {
  if (target.matches(".menu[open]")) target.querySelector("input:not([type=hidden]), select").focus();
}, true);

// A change is sent once, however often its button is pressed.

let isSending = false;
document.addEventListener("submit", (event) => {
  if (event.target.method !== "post" || event.target.id === "editor") return;
  if (isSending) event.preventDefault();
  isSending = true;
  document.body.classList.add("busy");
});
addEventListener("pageshow", ({ persisted }) => persisted && location.reload());

// The editor never lets go of its text without asking.

const editor = document.getElementById("editor");
if (editor) {
  const text = editor.elements.text;
  addEventListener("beforeunload", (event) => {
    const isUnsaved = text.value !== text.defaultValue || "unsaved" in text.dataset;
    if (isUnsaved && !isSending) event.preventDefault();
  });
  editor.addEventListener("keydown", (event) => {
    if ((event.ctrlKey || event.metaKey) && ["Enter", "s"].includes(event.key)) {
      event.preventDefault();
      editor.requestSubmit();
    }
  });
  editor.addEventListener("submit", async (event) => {
    event.preventDefault();
    // If the command has ended, sending would leave this page for the browser's error.
    if (isSending || !(await ask("/static/icon.svg")) || isSending) return;
    isSending = true;
    document.body.classList.add("busy");
    editor.submit();
  });
}
