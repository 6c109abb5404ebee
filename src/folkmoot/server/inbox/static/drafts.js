// Keeps what is typed in a box marked `data-draft` in this browser. The box names its case there.
// A draft ends when it is recorded, its case is erased, the person signs out, or a day has passed.

import { $$, onEachRender, viewer } from "./dom.js";

const KEEP_MS = 24 * 3600_000;
const PREFIX = "draft ";

const keyOf = (box) => PREFIX + JSON.stringify([viewer, box.dataset.draft, box.name]);
const restored = new WeakSet();

function forget(matches) {
  for (const key of Object.keys(localStorage).filter((each) => each.startsWith(PREFIX))) {
    const [name, id] = JSON.parse(key.slice(PREFIX.length));
    if (matches({ name, id, ...JSON.parse(localStorage[key]) })) localStorage.removeItem(key);
  }
}

addEventListener("input", ({ target: box }) => {
  if (box.dataset.draft) localStorage[keyOf(box)] = JSON.stringify({ text: box.value, at: Date.now() });
});

addEventListener("action-done", ({ target: form }) => {
  const path = form.getAttribute("action");
  if (path === "/sign-out") forget(({ name }) => name === viewer);
  if (path === "/correct") {
    forget(({ name, id }) => name === viewer && id === form.elements.id.value);
    form.reset();
    form.closest("details").open = false;
  }
});

onEachRender(() => {
  const ended = $$("[data-drop-draft]").map((each) => each.dataset.dropDraft);
  forget(({ id, at }) => ended.includes(id) || Date.now() - at > KEEP_MS);
  for (const box of $$("[data-draft]").filter((each) => !restored.has(each))) {
    restored.add(box);
    const { text } = JSON.parse(localStorage[keyOf(box)] ?? "{}");
    if (text === undefined || text.trim() === box.dataset.recorded?.trim()) continue;
    box.value = text;
    if (text) box.closest("details")?.setAttribute("open", "");
  }
});
