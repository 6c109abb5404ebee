// Small helpers that the other scripts share.

export const $ = (selector, within = document) => within.querySelector(selector);
export const $$ = (selector, within = document) => [...within.querySelectorAll(selector)];
export const pause = (ms) => new Promise((wake) => setTimeout(wake, ms));
export const here = () => location.pathname + location.search;

// The name that the page was made for. It is empty on the sign-in page.
export const viewer = $("meta[name=viewer]").content;

// Calls `prepare` now, and after each live update.
export function onEachRender(prepare) {
  prepare();
  addEventListener("page-updated", prepare);
}
