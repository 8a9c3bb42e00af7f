"use strict";
// Counts down the hold on the case shown, renews it while the specialist is active, and reports its loss.
{
  const POLL_MS = 2000;
  const TICK_MS = 250;
  const REQUEST_TIMEOUT_MS = 10_000;
  const LOSS_MESSAGES = {
    expired: "This case is no longer yours: your time ran out, or a manager took it back.",
    withdrawn: "This case is no longer needed.",
    answered: "You have answered this case already.",
    signed_out: "You have been signed out.",
  };
  let hold = null; // { element, form, status, deadline, polledAt, isPolling }
  let wasActive = false; // since the last poll

  function formatDuration(seconds) {
    const [unit, length] = [["days", 86400], ["h", 3600], ["min", 60]].find(([, size]) => seconds >= 2 * size) ?? ["s", 1];
    return `${Math.round(seconds / length)} ${unit}`;
  }

  function setStatus(target, status, secondsLeft) {
    Object.assign(target, { status, deadline: performance.now() + 1000 * secondsLeft });
  }

  function renderHold() {
    const { element, form, deadline } = hold;
    const secondsLeft = (deadline - performance.now()) / 1000;
    const status = hold.status === "open" && secondsLeft <= 0 ? "expired" : hold.status;
    element.hidden = status !== "open";
    element.querySelector("span").textContent = formatDuration(Math.max(secondsLeft, 0));
    if (form.matches(".htmx-request")) return;

    // Work that is done can still be sent late: a measurement, or a label whose save has failed.
    const isUnsent = form.querySelector(".problem").hasChildNodes();
    const message = status === "open" || (status === "answered" && isUnsent) ? "" : LOSS_MESSAGES[status];
    const notice = document.getElementById("hold-lost");
    if (notice.firstElementChild.textContent === message) return;
    notice.firstElementChild.textContent = message;
    notice.hidden = !message;
    for (const button of form.querySelectorAll("button:not([type=button])")) {
      button.disabled = Boolean(message) && !isUnsent && !form.elements.goal;
    }
    if (message) notice.scrollIntoView({ block: "nearest" });
  }

  async function pollHold(target) {
    const renew = !document.hidden && (wasActive || document.querySelector("audio")?.paused === false);
    wasActive = false;
    target.isPolling = true;
    try {
      const options = { method: "POST", redirect: "manual", signal: AbortSignal.timeout(REQUEST_TIMEOUT_MS) };
      const response = await fetch(`${target.element.dataset.url}?renew=${renew}`, options);
      if (response.type === "opaqueredirect" || response.status === 403) setStatus(target, "signed_out", 0);
      if (response.ok) {
        const { status, seconds_left: secondsLeft } = await response.json();
        setStatus(target, status, secondsLeft);
      }
    } catch {
      wasActive ||= renew; // the server is unreachable, so the countdown continues locally
    }
    Object.assign(target, { isPolling: false, polledAt: performance.now() });
  }

  function updateHold() {
    const element = document.getElementById("hold");
    if (!element) return;
    if (hold?.element !== element) {
      hold = { element, form: document.querySelector("form.answer"), polledAt: performance.now() };
      setStatus(hold, "open", Number(element.dataset.secondsLeft));
    }
    renderHold();
    if (!hold.isPolling && !document.hidden && performance.now() - hold.polledAt >= POLL_MS) pollHold(hold);
  }

  for (const name of ["keydown", "input", "pointerdown", "pointermove", "wheel"]) {
    document.addEventListener(name, () => (wasActive = true), { passive: true });
  }
  setInterval(updateHold, TICK_MS);
}
