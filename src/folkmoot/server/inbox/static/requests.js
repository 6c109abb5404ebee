// Sends requests to the service, and leaves the page.

import { $, here } from "./dom.js";
import { showOnNextPage } from "./notices.js";

// True once another page is on its way. This one then sends nothing more.
export let leaving = false;

export function leave(address, notices = {}) {
  if (leaving) return;
  leaving = true;
  showOnNextPage(notices);
  location.assign(address);
}

export function signInAgain(problem = "Your session has ended. Sign in again.") {
  leave(`/sign-in?${new URLSearchParams({ to: here() })}`, { problem });
}

export function send(path, body, { key, signal } = {}) {
  const text = JSON.stringify(body);
  return fetch(path, {
    method: "POST",
    headers: {
      "Content-Type": "application/json",
      "X-CSRF-Token": $("meta[name=csrf]").content,
      ...(key && { "Idempotency-Key": key }),
    },
    body: text,
    signal,
    // The request is then sent even if the tab closes. Browsers allow that for 64 kB in all.
    keepalive: text.length < 10_000,
  });
}
