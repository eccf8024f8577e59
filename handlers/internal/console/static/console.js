// What markup cannot do under a policy that forbids inline script. Every page works without it.
"use strict";

// The server writes and reads times in this zone.
document.cookie = `waggle_zone=${Intl.DateTimeFormat().resolvedOptions().timeZone}; Path=/console; Max-Age=31536000; SameSite=Lax`;

// Reloading a page that answered a POST would repeat it, and make a second webhook or key.
const address = document.querySelector("[data-address]")?.dataset.address;
if (address) history.replaceState(null, "", address);

const problem = document.getElementById("problem");
const blamed = problem?.dataset.field && document.querySelector(`main :is(input, textarea, select)[name="${CSS.escape(problem.dataset.field)}"]`);
if (blamed) {
  blamed.setAttribute("aria-invalid", "true");
  blamed.setAttribute("aria-describedby", problem.id);
  blamed.closest("details")?.setAttribute("open", "");
  blamed.focus({ preventScroll: true });
}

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
  } else if (button?.matches(".live")) {
    button.ariaPressed = button.ariaPressed !== "true";
  } else if (button?.hasAttribute("commandfor") && !("command" in button)) {
    document.getElementById(button.getAttribute("commandfor")).showModal();
  }
});

// A form shows that it is waiting, and is not posted a second time meanwhile.
document.addEventListener("submit", (event) => {
  const form = event.target;
  if (event.submitter?.formMethod === "dialog") return;
  if (form.ariaBusy === "true" && form.method === "post") event.preventDefault();
  form.ariaBusy = "true";
});
addEventListener("pageshow", () => {
  for (const form of document.forms) form.ariaBusy = null;
});

// Tabs share one session, so a page says which account it shows, in case another tab has changed that.
document.addEventListener("formdata", ({ target, formData }) => {
  if (target.method === "post") formData.set("ShownAccount", document.body.dataset.account);
});
document.addEventListener("htmx:configRequest", ({ detail }) => {
  detail.parameters.ShownAccount = document.body.dataset.account;
});

// A live region holds still while someone works in it.
function holdStill(event) {
  const region = event.detail.target;
  if (region.id !== "live") return;
  const selection = getSelection();
  if (document.hidden || document.querySelector('.live[aria-pressed="false"]') ||
    region.querySelector(':focus-visible, :active, [open], [aria-busy="true"], .step:hover, pre:hover') ||
    !selection.isCollapsed && region.contains(selection.anchorNode)) event.preventDefault();
}
document.addEventListener("htmx:beforeRequest", holdStill);
document.addEventListener("htmx:beforeSwap", holdStill);
document.addEventListener("htmx:afterRequest", ({ detail }) => {
  document.body.classList.toggle("stale", !detail.xhr.status || detail.xhr.status >= 400);
});
