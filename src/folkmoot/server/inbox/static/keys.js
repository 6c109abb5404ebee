// Keyboard shortcuts. A control names its key in `data-key`. Keys belong to whatever has the focus, so
// none is a shortcut in a box, in an element marked `data-own-keys`, or while the list of keys is open.

import { $, $$ } from "./dom.js";

const BOXES = "input, textarea, select";
// Text can miss its box: the box was never focused, or an update took it away. After any typed character,
// further keys count as text until the person has paused for this long.
const TYPING_MS = 1000;

let typingUntil = 0;

function inBox(event) {
  const { key, target } = event;
  const ends = key === "Escape" || (key === "Enter" && !event.shiftKey);
  typingUntil = ends ? 0 : event.timeStamp + TYPING_MS;
  if (key === "Escape" || (ends && target.matches("textarea"))) {
    event.preventDefault();
    if (key === "Enter" && target.matches("[data-enter-sends]")) target.form.requestSubmit();
    else target.blur();
  }
}

function moveInList(step) {
  const rows = $$("a.open");
  const at = rows.indexOf(document.activeElement);
  rows[at < 0 ? 0 : at + step]?.focus();
}

function use(control) {
  if (!control.matches(BOXES)) return control.click();
  control.closest("details")?.setAttribute("open", "");
  control.focus();
}

addEventListener("keydown", (event) => {
  const { target, timeStamp } = event;
  if (event.ctrlKey || event.metaKey || event.altKey || event.isComposing || event.defaultPrevented) return;
  if (target.matches(BOXES)) return inBox(event);
  if (event.key?.length !== 1 || (event.key === " " && timeStamp > typingUntil)) return;
  const key = event.key.toLowerCase();
  if ($("#keys:popover-open") && key !== "?") return;
  const owner = target.closest("[data-own-keys][open]") ?? document;
  const control = $$("[data-key]", owner).find((each) => each.dataset.key === key && !each.hidden);
  const starts = $$("[data-first-keys]", owner).find((each) => each.dataset.firstKeys.includes(key));
  const moves = "jk".includes(key) && $("a.open", owner);
  if (timeStamp < typingUntil || !(control || starts || moves)) {
    typingUntil = timeStamp + TYPING_MS;
  } else if (moves) {
    moveInList(key === "j" ? 1 : -1);
  } else if (!control) {
    use(starts); // the character then lands in the box
  } else if (!event.repeat) {
    // A key that is held down must not answer one case after another.
    event.preventDefault();
    use(control);
  }
});
