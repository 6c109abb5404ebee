// The admin's pages: shows a new link or token once, and keeps up with what the log does not record.

import "./copy.js";
import { $, pause } from "./dom.js";
import { refresh } from "./live.js";

const POLL_MS = 1500;

addEventListener("action-done", ({ target, detail }) => {
  if (!detail.secret) return;
  target.reset();
  $("#secret-title").textContent = detail.title;
  $("#secret-advice").textContent = detail.advice;
  $("#secret-text").textContent = detail.secret;
  $("#secret").showModal();
});
$("#secret")?.addEventListener("close", () => ($("#secret-text").textContent = ""));

// Deliveries and tokens change without an event, so the service sends no word of them.
async function poll() {
  while ($("[data-poll]")) {
    await pause(POLL_MS);
    if (!document.hidden) await refresh().catch(() => {});
  }
}

poll();
