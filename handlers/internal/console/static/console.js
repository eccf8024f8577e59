// What markup cannot do under a policy that forbids inline script. Every page works without it.
"use strict";

// The server writes and reads times in this zone.
document.cookie = `waggle_zone=${Intl.DateTimeFormat().resolvedOptions().timeZone}; Path=${document.body.dataset.root}; Max-Age=31536000; SameSite=Lax` +
  (location.protocol === "https:" ? "; Secure" : "");

// Reloading a page that answered a POST would repeat it, and make a second webhook or key.
const address = document.querySelector("[data-address]")?.dataset.address;
if (address) history.replaceState(null, "", address);

document.querySelector("[aria-invalid]")?.focus({ preventScroll: true });

async function copy(button) {
  const source = document.getElementById(button.dataset.copy);
  if (navigator.clipboard) {
    await navigator.clipboard.writeText(source.textContent);
  } else {
    // Browsers offer the clipboard only on HTTPS and localhost.
    document.addEventListener("copy", (event) => {
      event.clipboardData.setData("text/plain", source.textContent);
      event.preventDefault();
    }, { once: true });
    document.execCommand("copy");
  }
  button.dataset.label ??= button.textContent;
  button.textContent = button.dataset.done;
  setTimeout(() => { button.textContent = button.dataset.label; }, 2000);
}

document.addEventListener("click", ({ target }) => {
  const button = target.closest("button");
  if (button?.dataset.copy) {
    copy(button);
  } else if (button?.dataset.fill) {
    const field = document.getElementById(button.dataset.fill);
    field.value = button.value;
    field.dispatchEvent(new Event("input", { bubbles: true }));
  } else if (button?.matches(".live")) {
    button.ariaPressed = button.ariaPressed !== "true";
  } else if (button?.hasAttribute("commandfor") && !("command" in button)) {
    document.getElementById(button.getAttribute("commandfor")).showModal();
  }
});

// A form shows that it is waiting, and a double click posts it once. It can be posted again soon after,
// since not every browser tells a page that the person has stopped the wait.
const doubleClickMs = 2000;
const submittedAt = new WeakMap();
document.addEventListener("submit", (event) => {
  const form = event.target;
  if (event.submitter?.formMethod === "dialog") return;
  const repeated = form.ariaBusy === "true" && event.timeStamp - submittedAt.get(form) < doubleClickMs;
  if (repeated && form.method === "post") {
    event.preventDefault();
    return;
  }
  submittedAt.set(form, event.timeStamp);
  form.ariaBusy = "true";
});
function stopWaiting() {
  for (const form of document.forms) form.ariaBusy = null;
}
addEventListener("pageshow", stopWaiting);
let leaving = false;
window.navigation?.addEventListener("navigate", () => { leaving = true; });
window.navigation?.addEventListener("navigateerror", () => {
  leaving = false;
  // A second submit ends the first one's wait too, and has begun its own by the next task.
  setTimeout(() => leaving || stopWaiting());
});

// Tabs share one session, so a page says for whom it was shown, in case another tab has changed that.
document.addEventListener("htmx:configRequest", ({ detail }) => {
  detail.parameters.Shown = document.body.dataset.shown;
});

// A live region holds still while someone works in it.
function holdStill(event) {
  const region = event.detail.target;
  if (region.id !== "live") return;
  const selection = getSelection();
  if (document.hidden || document.querySelector('.live[aria-pressed="false"]') ||
    region.querySelector(':focus-visible, :active, [open], [aria-busy="true"], .step:hover, pre:hover') ||
    document.querySelector('#actions :is(:focus-visible, :active, [aria-busy="true"])') ||
    !selection.isCollapsed && region.contains(selection.anchorNode)) event.preventDefault();
}
document.addEventListener("htmx:beforeRequest", holdStill);
document.addEventListener("htmx:beforeSwap", holdStill);
// Signing out, or changing the account, makes a refresh that is under way ask for a reload. That would stop the form.
document.addEventListener("htmx:beforeOnLoad", (event) => {
  if (event.detail.xhr.getResponseHeader("HX-Refresh") && document.querySelector('form[aria-busy="true"]')) event.preventDefault();
});
document.addEventListener("htmx:afterRequest", ({ detail }) => {
  document.body.classList.toggle("stale", !detail.xhr.status || detail.xhr.status >= 500);
});
