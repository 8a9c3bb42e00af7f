"use strict";
// What every page shares: where a problem is shown, and keeping quiet while nobody looks.

// A browser may forbid storage. Drafts then last only as long as the page.
const storage = (() => {
  try {
    return localStorage;
  } catch {
    const kept = new Map();
    return { getItem: (key) => kept.get(key) ?? null, setItem: kept.set.bind(kept), removeItem: kept.delete.bind(kept) };
  }
})();

{
  const DOUBLE_CLICK_MS = 400;
  const SLOW_SAVE_MS = 3000;
  const problemSlot = (source) =>
    (source.matches("form") && source.querySelector(".problem")) || document.getElementById("notice");
  const isPoll = (source) => source.getAttribute("hx-trigger")?.includes("every");

  function clear(source) {
    const slot = problemSlot(source);
    if (isPoll(source) && !slot.fromPoll) return;
    slot.replaceChildren();
    slot.home?.replaceWith(slot);
    slot.home = null;
    for (const field of source.querySelectorAll("[aria-invalid]")) {
      field.removeAttribute("aria-invalid");
      field.removeAttribute("aria-describedby");
    }
  }

  function failed({ sourceElement: source, sourceEvent }, message) {
    clear(source);
    const slot = problemSlot(source);
    slot.fromPoll = isPoll(source);
    slot.textContent = `${message} `;
    if (!slot.fromPoll) queueMicrotask(() => slot.scrollIntoView({ block: "nearest" }));
    if (!source.matches("form")) return;
    const retry = Object.assign(document.createElement("button"), { type: "button", className: "quiet", textContent: "Try again" });
    retry.onclick = () => source.requestSubmit(sourceEvent.submitter?.isConnected ? sourceEvent.submitter : null);
    slot.append(retry);
  }

  // The server names the fields that a problem may be about, as `name` or `name:place`.
  function moveBesideField(form) {
    const slot = problemSlot(form);
    const message = slot.firstElementChild;
    const field = JSON.parse(message?.dataset.fields ?? "[]")
      .map((one) => one.split(":"))
      .map(([name, place = 0]) => form.querySelectorAll(`[name="${CSS.escape(name)}"]:not([type=hidden])`)[place])
      .find(Boolean);
    if (!field) return slot.scrollIntoView({ block: "nearest" });
    message.textContent = message.dataset.brief || message.textContent;
    slot.replaceWith((slot.home = document.createComment("")));
    (field.closest(".scroll, .ticks") ?? field.closest(".fields") ?? field.closest("label") ?? field).after(slot);
    for (let fold = field.closest("details"); fold; fold = fold.parentElement.closest("details")) fold.open = true;
    field.setAttribute("aria-describedby", (message.id = `problem-${Date.now()}`));
    field.ariaInvalid = "true";
    field.focus();
  }

  document.addEventListener("htmx:before:response", ({ detail: { ctx } }) => {
    if (ctx.sourceElement.matches("[data-quiet]")) return;
    clear(ctx.sourceElement);
    problemSlot(ctx.sourceElement).fromPoll = isPoll(ctx.sourceElement);
    // Askwise names a target for its own errors. Any other is a proxy's page, which must not replace the form.
    if (ctx.response.status >= 400 && !ctx.response.headers.has("HX-Retarget")) {
      ctx.swap = "none";
      failed(ctx, `That was not saved: the server answered with status ${ctx.response.status}.`);
    }
  });
  document.addEventListener("htmx:finally:request", ({ detail: { ctx } }) => {
    clearTimeout(ctx.slowSaveTimer);
    ctx.sourceElement.querySelector(".slow-save")?.remove();
    if (ctx.response?.headers.get("HX-Retarget") === "find .problem") moveBesideField(ctx.sourceElement);
    if (ctx.response?.headers.get("HX-Retarget") === "#notice" && !isPoll(ctx.sourceElement)) {
      document.getElementById("notice").scrollIntoView({ block: "nearest" });
    }
  });

  // The second click of a double click must not land on a case or a confirmation that has only just appeared.
  document.addEventListener("htmx:before:settle", ({ target }) => {
    if (!target.matches("#desk, .problem")) return;
    target.classList.add("debouncing");
    clearTimeout(target.debounceTimer);
    target.debounceTimer = setTimeout(() => target.classList.remove("debouncing"), DOUBLE_CLICK_MS);
  });

  function showSlowSave(form) {
    const status = Object.assign(document.createElement("p"), { className: "note slow-save", role: "status" });
    status.textContent = "Still waiting for the server…";
    form.querySelector(".problem")?.after(status);
    status.scrollIntoView({ block: "nearest" });
  }
  // Whoever confirms a warning has been through the form's own confirmation dialog.
  document.addEventListener("htmx:confirm", (event) => {
    if (event.detail.ctx.request.submitter?.name !== "confirmed") return;
    event.preventDefault();
    event.detail.issueRequest();
  });

  document.addEventListener("htmx:error", ({ detail: { ctx } }) => {
    const isSaving = ctx?.sourceElement.matches("form");
    if (ctx) failed(ctx, `The server could not be reached${isSaving ? ", so that may not be saved. It is safe to send it again" : ""}.`);
  });

  document.addEventListener("htmx:before:request", (event) => {
    const { ctx } = event.detail;
    const source = ctx.sourceElement;
    if (source.matches("form")) ctx.slowSaveTimer = setTimeout(showSlowSave, SLOW_SAVE_MS, source);
    if (document.hidden && source.matches("[data-while-seen]")) event.preventDefault();
    // Whoever uses this browser next must not find the last person's drafts.
    if (source.matches("[action$='/sign-out']")) storage.clear?.();
  });

  document.addEventListener("click", ({ target }) => {
    if (target.matches("[data-print]")) window.print();
    if (target.matches("[data-tick-all]")) {
      const boxes = [...target.closest("fieldset").querySelectorAll("[type=checkbox]")];
      const ticks = !boxes.every((box) => box.checked);
      for (const box of boxes) box.checked = ticks;
      target.dispatchEvent(new Event("change", { bubbles: true }));
    }
  });
}
