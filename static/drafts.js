"use strict";
// What has been typed for a case, and the time worked on it, last in this browser until the answer is saved.
{
  const IDLE_MS = 5 * 60_000;
  const KEPT_MS = 400 * 86_400_000; // longer than a query can be held
  const CLOCK = "askwise clock";
  const tab = String(Math.random());
  const typed = (form) => [...form.querySelectorAll("input:not([type=hidden]), textarea")];
  const keyOf = (form) => `askwise draft ${form.dataset.draft}`;
  const load = (form) => JSON.parse(storage.getItem(keyOf(form))) ?? { ms: 0 };
  const store = (form, change) => storage.setItem(keyOf(form), JSON.stringify({ ...load(form), ...change, at: Date.now() }));

  let current = null;
  let counted = null; // the moment up to which time is counted, while the clock runs
  let touched = Date.now();

  // Time goes to one case only: the one last touched, in the tab last touched, while that is in view and not left idle.
  function tick() {
    const now = Date.now();
    if (document.querySelector("audio")?.paused === false) touched = now;
    const isOurs = current && storage.getItem(CLOCK) === tab;
    if (isOurs && counted) {
      const worked = Math.min(now, touched + IDLE_MS) - counted;
      if (worked > 0) store(current, { ms: load(current).ms + worked });
    }
    counted = isOurs && !document.hidden ? now : null;
  }

  function turnTo(form) {
    tick();
    current = form;
    touched = Date.now();
    if (!document.hidden) storage.setItem(CLOCK, tab);
    counted = null;
    tick();
  }

  function open() {
    const forms = [...document.querySelectorAll("form[data-draft]")];
    for (const form of forms.filter((one) => !one.isRestored)) {
      form.isRestored = true;
      load(form).values?.forEach((value, place) => {
        const field = typed(form)[place];
        if (!field || field.value === value) return;
        field.value = value;
        field.closest("label").hidden = false;
        field.dispatchEvent(new Event("restored", { bubbles: true }));
      });
    }
    if (!current?.isConnected) turnTo(forms.length === 1 && !forms[0].closest(".owed") ? forms[0] : null);
  }

  for (const name of ["keydown", "pointerdown", "focusin", "wheel"]) {
    document.addEventListener(name, ({ target }) => {
      turnTo(target.closest?.(".query")?.querySelector("form[data-draft]") ?? current);
    }, { passive: true });
  }
  document.addEventListener("visibilitychange", () => turnTo(current));
  addEventListener("pagehide", tick);
  addEventListener("storage", ({ key, oldValue }) => {
    if (key !== CLOCK || oldValue !== tab || !counted || !current) return;
    store(current, { ms: load(current).ms + Math.max(0, Math.min(Date.now(), touched + IDLE_MS) - counted) });
    counted = null;
  });
  setInterval(tick, 1000);

  document.addEventListener("input", ({ target: { form } }) => {
    if (form?.dataset.draft) store(form, { values: typed(form).map((field) => field.value) });
  });
  document.addEventListener("submit", ({ target: form }) => {
    if (!form.dataset.draft) return;
    tick();
    form.elements.working_seconds.value = load(form).ms / 1000;
  }, true);
  document.addEventListener("htmx:before:response", ({ detail: { ctx } }) => {
    const form = ctx.sourceElement;
    if (!form.dataset.draft || ctx.response.status >= 300 || /\/sign-in(\?|$)/.test(ctx.response.headers.get("HX-Redirect"))) return;
    storage.removeItem(keyOf(form));
    current = null;
  });
  document.addEventListener("htmx:after:settle", open);

  for (const key of Object.keys(storage).filter((one) => one.startsWith("askwise draft "))) {
    if (JSON.parse(storage.getItem(key)).at < Date.now() - KEPT_MS) storage.removeItem(key);
  }
  open();
}
