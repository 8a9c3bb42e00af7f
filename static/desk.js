"use strict";
// The desk's keys, its type-ahead and its note.
{
  const MOST_MATCHES = 8;
  const SAVE_TIMEOUT_MS = 15_000;
  let lastKey = null;
  let keyBeforeCase = null; // the last key pressed before the case was shown

  document.addEventListener("htmx:before:settle", ({ target }) => {
    if (target.id === "desk") [keyBeforeCase, lastKey] = [lastKey, null];
  });

  document.addEventListener("htmx:config:request", ({ detail: { ctx } }) => {
    if (ctx.sourceElement.matches("form")) ctx.request.timeout = SAVE_TIMEOUT_MS;
  });

  // A key that is held, or pressed twice in quick succession, must not answer the following case too.
  document.addEventListener("keydown", (event) => {
    const { key, target } = event;
    const isDoublePress = key === keyBeforeCase && document.querySelector("#desk.debouncing");
    lastKey = key;
    if (event.repeat || isDoublePress || event.metaKey || event.isComposing) return;
    if ((event.ctrlKey || event.altKey) && !event.getModifierState("AltGraph")) return;
    if (target.closest("input, textarea, select, audio")) {
      if (key === "Escape") target.closest(".query")?.querySelector("h2").focus({ preventScroll: true });
      return;
    }
    const button = document.querySelector(`[aria-keyshortcuts="${CSS.escape(key.length > 1 ? key : key.toLowerCase())}"]`);
    if (!button) return;
    event.preventDefault();
    button.click();
  });

  document.addEventListener("click", ({ target }) => {
    const selector = target.closest("[data-clicks]")?.dataset.clicks;
    if (selector) document.querySelector(selector).click();
    const note = target.closest("[data-opens-note]")?.form.elements.note;
    if (!note) return;
    note.closest("label").hidden = false;
    note.focus();
  });

  const plain = (text) => text.normalize("NFD").replace(/\p{M}/gu, "").toLowerCase().trim();
  const list = () => document.getElementById("matches");
  const chosen = () => list().querySelector("[aria-selected=true]");

  function choose(input, option) {
    chosen()?.setAttribute("aria-selected", "false");
    option?.setAttribute("aria-selected", "true");
    option?.scrollIntoView({ block: "nearest" });
    if (option) input.setAttribute("aria-activedescendant", option.id);
    else input.removeAttribute("aria-activedescendant");
  }

  // The label itself comes first, then those that begin with the text, then any that hold all its words.
  function match(input) {
    const text = plain(input.value);
    const rank = (label) => (label === input.value ? 0 : plain(label) === text ? 1 : plain(label).startsWith(text) ? 2 : 3);
    const found = JSON.parse(input.dataset.labels)
      .filter((label) => text.split(/\s+/).every((word) => plain(label).includes(word)))
      .sort((one, other) => rank(one) - rank(other));
    list().replaceChildren(...found.slice(0, text ? MOST_MATCHES : undefined).map((label, place) =>
      Object.assign(document.createElement("li"), { id: `match-${place}`, role: "option", textContent: label })));
    list().hidden = !found.length;
    input.ariaExpanded = String(found.length > 0);
    choose(input, text ? list().firstElementChild : null);
  }

  for (const name of ["input", "restored"]) {
    document.addEventListener(name, ({ target }) => target.dataset.labels && match(target));
  }
  document.addEventListener("keydown", (event) => {
    const input = event.target;
    if (event.repeat && event.key === "Enter" && input.matches("input")) event.preventDefault();
    if (!input.dataset.labels || !["ArrowDown", "ArrowUp"].includes(event.key)) return;
    event.preventDefault();
    if (list().hidden) match(input);
    const next = event.key === "ArrowDown" ? chosen()?.nextElementSibling : chosen()?.previousElementSibling;
    choose(input, next ?? chosen() ?? list().firstElementChild);
  });
  document.addEventListener("click", ({ target }) => {
    if (target.dataset.labels) match(target);
    if (!target.matches("#matches li")) return;
    const form = target.closest("form");
    choose(form.elements.label, target);
    form.elements.label.value = target.textContent;
    form.requestSubmit();
  });
  document.addEventListener("submit", ({ target: form }) => {
    if (form.contains(list()) && chosen()) form.elements.label.value = chosen().textContent;
  }, true);

  function arrange() {
    for (const details of document.querySelectorAll("[data-remember]")) {
      details.open = storage.getItem(`askwise ${details.dataset.remember}`) !== "closed";
      details.ontoggle = () => storage.setItem(`askwise ${details.dataset.remember}`, details.open ? "open" : "closed");
    }
  }
  document.addEventListener("htmx:after:settle", ({ target }) => {
    if (target.id !== "desk") return;
    arrange();
    scrollTo(0, 0);
    // A live region that is itself replaced is not read out.
    document.getElementById("announcer").textContent = target.querySelector(".saved").textContent;
  });
  arrange();
}
