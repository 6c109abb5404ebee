// Keeps the elements marked `data-live` current. The service says when something has changed, and the
// page then reads itself again. Each such element needs an id.

import { $, $$, pause, viewer } from "./dom.js";
import { showOnNextPage } from "./notices.js";
import { patch } from "./patch.js";
import { leaving, signInAgain } from "./requests.js";

const TIMEOUT_MS = 30_000;

// Each region's markup as the service last sent it.
const shown = new Map($$("[data-live]").map((region) => [region.id, region.outerHTML]));
let reads = 0;
let pressed = false;

addEventListener("pointerdown", () => (pressed = true));
for (const name of ["pointerup", "pointercancel", "contextmenu", "blur"]) {
  addEventListener(name, () => (pressed = false));
}

export async function refresh() {
  if (!shown.size) return;
  const mine = ++reads;
  const response = await fetch(location.href, { signal: AbortSignal.timeout(TIMEOUT_MS) });
  if (leaving) return;
  if (response.redirected) return signInAgain();
  const page = new DOMParser().parseFromString(await response.text(), "text/html");
  const name = $("meta[name=viewer]", page).content;
  if (name && name !== viewer) {
    const before = $("#problem").textContent;
    showOnNextPage({ problem: `${before} This browser is now signed in as ${name}, not as ${viewer}.`.trim() });
    return location.reload();
  }
  if (!response.ok) throw new Error(response.statusText);
  while (pressed) await pause(100); // nothing moves under a finger
  if (mine !== reads || leaving) return;
  document.title = page.title;
  $("meta[name=csrf]").content = $("meta[name=csrf]", page).content;
  for (const region of $$("[data-live]", page)) {
    const old = document.getElementById(region.id);
    if (!old || shown.get(region.id) === region.outerHTML) continue;
    shown.set(region.id, region.outerHTML);
    patch(old, region);
  }
  dispatchEvent(new Event("page-updated"));
}

let stale = false;
let catchingUp = false;

async function catchUp() {
  stale = true;
  if (catchingUp) return;
  catchingUp = true;
  while (stale) {
    stale = false;
    const began = performance.now();
    await refresh().catch(() => (stale = !document.hidden));
    // The slower the service, the less often it is asked.
    await pause(Math.min(5000, Math.max(700, 10 * (performance.now() - began))));
  }
  catchingUp = false;
}

let stream;

// A browser allows six connections to a host, so a tab that is out of sight gives up its own.
function listen() {
  stream?.close();
  if (document.hidden || !shown.size) return;
  const opened = (stream = new EventSource("/live"));
  opened.onmessage = catchUp;
  opened.onopen = () => ($("#offline").hidden = true);
  opened.onerror = async () => {
    if (!leaving) $("#offline").hidden = false;
    if (opened.readyState !== EventSource.CLOSED) return;
    await refresh().catch(() => {});
    await pause(3000);
    if (stream === opened) listen();
  };
}

addEventListener("pagehide", () => stream?.close());
addEventListener("pageshow", (event) => event.persisted && location.reload());
document.addEventListener("visibilitychange", listen);
listen();
