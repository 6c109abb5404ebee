// Remembers the cases that were skipped in this tab, until the person starts on the queue again.

const MOST_SKIPPED = 100;

addEventListener("action-sending", ({ target, detail: body }) => {
  const path = target.getAttribute("action");
  if (path === "/next") sessionStorage.removeItem("skipped");
  if (path !== "/skip" && path !== "/answer") return;
  const skipped = new Set(JSON.parse(sessionStorage.skipped ?? "[]"));
  if (path === "/skip") skipped.add(body.id);
  body.skipped = [...skipped].slice(-MOST_SKIPPED);
  sessionStorage.skipped = JSON.stringify(body.skipped);
});
