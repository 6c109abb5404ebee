// Says so when the item goes on below the screen or behind the answers, and scrolls on at a tap.

import { $, onEachRender } from "./dom.js";

// The height down to which the item can be read.
function visibleBottom() {
  const [item, desk] = [$("#item"), $("#desk")].map((each) => each.getBoundingClientRect());
  return desk.left < item.right ? Math.min(innerHeight, desk.top) : innerHeight;
}

function showSign() {
  const item = $("#item").getBoundingClientRect();
  const bottom = visibleBottom();
  $("#more").hidden = item.bottom <= bottom + 16;
  Object.assign($("#more").style, { top: `${bottom}px`, left: `${item.left + item.width / 2}px` });
}

$("#more").addEventListener("click", () => scrollBy({ top: visibleBottom() * 0.8, behavior: "smooth" }));
for (const name of ["scroll", "resize"]) addEventListener(name, showSign, { passive: true });
new ResizeObserver(showSign).observe($("#desk"));
onEachRender(showSign);
