// Sends each form with method="post" as JSON, and shows the result. A form may set:
//   data-ask      a question to confirm first
//   data-slow     what to say while it runs; such a request has no time limit
//   data-what     what to call it if it fails, such as "Your answer"
// Scripts can add to the body on the event "action-sending", and get the reply on "action-done".

import { here } from "./dom.js";
import { refresh } from "./live.js";
import { showProblem, showProgress, showResult } from "./notices.js";
import { leave, leaving, send, signInAgain } from "./requests.js";
import { isBlocked, waitUntilSeen } from "./seen.js";

const SLOW_MS = 1000;
const TIMEOUT_MS = 15_000;

// A request that got no reply is repeated under the same key, so the service can tell that it is a repeat.
const unanswered = new Map();
const running = new Map();

const announce = (form, name, detail) => form.dispatchEvent(new CustomEvent(name, { bubbles: true, detail }));

function showRunning() {
  showProgress([...new Set(running.values())].join(" ").trim());
}

async function request(form, body) {
  const path = form.getAttribute("action");
  const content = JSON.stringify([path, body]);
  const key = unanswered.get(content) ?? crypto.getRandomValues(new Uint32Array(4)).join("-");
  unanswered.set(content, key);
  const signal = form.dataset.slow ? undefined : AbortSignal.timeout(TIMEOUT_MS);
  const response = await send(path, body, { key, signal });
  const reply = await response.json();
  if (response.status < 500) unanswered.delete(content);
  return [response, reply];
}

async function submit(form, body) {
  const answer = body.decision ? ` “${body.decision.slice(0, 60)}” to ${body.id}` : "";
  const what = (form.dataset.what ?? "Your last action") + answer;
  let response, reply;
  try {
    [response, reply] = await request(form, body);
  } catch {
    return showProblem(`The service did not answer. ${what} may not have been recorded, so try again.`);
  }
  if (response.status === 401) return signInAgain(`${what} was not recorded: your session had ended.`);
  if (!response.ok) {
    const refused = form.dataset.what && response.status < 500;
    showProblem(refused ? `${what} was not recorded. ${reply.message}` : reply.message);
    return announce(form, "action-refused", reply);
  }
  announce(form, "action-done", reply);
  if (reply.to && reply.to !== here()) return leave(reply.to, { result: reply.message });
  showResult(reply.message ?? "");
  waitUntilSeen();
}

addEventListener("submit", async (event) => {
  const form = event.target;
  if (form.getAttribute("method") !== "post" || event.defaultPrevented) return;
  event.preventDefault();
  if (leaving || running.has(form) || isBlocked(form)) return;
  if (form.dataset.ask && !confirm(form.dataset.ask)) return;
  const body = Object.fromEntries(new FormData(form, event.submitter));
  announce(form, "action-sending", body);
  showProblem("");
  form.ariaBusy = "true";
  running.set(form, form.dataset.slow ?? "");
  showRunning();
  const slow = setTimeout(() => {
    running.set(form, form.dataset.slow ?? "Waiting for the service…");
    showRunning();
  }, SLOW_MS);
  await submit(form, body);
  if (leaving) return; // the next page may be slow too, so the notice stays due
  clearTimeout(slow);
  running.delete(form);
  form.ariaBusy = null;
  showRunning();
  refresh().catch(() => {});
});
