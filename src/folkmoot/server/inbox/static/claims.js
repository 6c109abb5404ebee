// Holds the claim on the open case while the person is at work, and gives it up when they leave.

import { $ } from "./dom.js";
import { leaving, send } from "./requests.js";

const RENEW_MS = 30_000;
const IDLE_MS = 15 * 60_000;

let lastActive = Date.now();
let held;

const claimable = () => $("[data-claim]")?.dataset.claim;
const idle = () => Date.now() - lastActive > IDLE_MS;

function claim() {
  if (!claimable() || leaving || document.prerendering || idle()) return;
  held = claimable();
  send("/claim", { id: held }).catch(() => {}); // a refusal shows when the page is next read
}

for (const name of ["keydown", "pointermove", "pointerdown", "scroll"]) {
  addEventListener(name, () => {
    const back = idle();
    lastActive = Date.now();
    if (back) claim();
  });
}
addEventListener("page-updated", () => !$("#claimed").textContent && !document.hidden && claim());
addEventListener("pagehide", () => held && send("/release", { id: held }).catch(() => {}));
setInterval(claim, RENEW_MS);
claim();
