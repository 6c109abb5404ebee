// A form marked `data-guarded` takes no input until it has been on screen for a moment.
// Otherwise the second half of a double tap would land on whatever the first half brought up.

import { $$, onEachRender } from "./dom.js";

// The two taps of a double tap are at most about 400 ms apart.
const SEEN_MS = 500;

let seen = false;
let timer;
let known = new Set();

export const isBlocked = (form) => !seen && form.matches("[data-guarded]");

function mark() {
  for (const button of $$("[data-guarded] button")) button.ariaDisabled = seen ? null : "true";
}

export function waitUntilSeen() {
  seen = false;
  mark();
  clearTimeout(timer);
  // Frames are drawn only while the tab is visible.
  requestAnimationFrame(() => {
    clearTimeout(timer);
    timer = setTimeout(() => ((seen = true), mark()), SEEN_MS);
  });
}

onEachRender(() => {
  const forms = $$("[data-guarded]");
  if (forms.some((form) => !known.has(form))) waitUntilSeen();
  else mark();
  known = new Set(forms);
});
// The wait starts again once the page's other scripts have run. Until then the styles keep taps off its forms.
addEventListener("DOMContentLoaded", () => {
  document.documentElement.classList.add("ready");
  waitUntilSeen();
});
