// Narrows a case's options to those that match the search box. The arrows choose one, and Enter answers.

import { $, $$, onEachRender } from "./dom.js";

const fold = (text) => text.normalize("NFD").replace(/\p{M}/gu, "").toLowerCase().trim();
const searchBox = () => $("[data-finds-options]");

let matches = [];
let chosen;

function choose(button) {
  chosen = button;
  for (const each of $$(".options button")) each.classList.toggle("chosen", each === chosen);
  const count = matches.length === 1 ? "1 option matches." : `${matches.length || "No"} options match.`;
  $("#matches").textContent = chosen ? `Enter answers ${chosen.value}.` : searchBox().value ? count : "";
}

function narrow() {
  if (!searchBox()) return;
  const typed = searchBox().value.trim();
  const words = fold(typed).split(/\s+/);
  const buttons = $$(".options button");
  const having = (text) => buttons.filter((each) => words.every((word) => fold(text(each)).includes(word)));
  const byName = having((each) => each.value);
  matches = byName.length ? byName : having((each) => `${each.value} ${each.title}`);
  const kept = new Set(matches);
  for (const button of buttons) button.hidden = !kept.has(button);
  const exact = matches.find((each) => each.value === typed) ?? matches.find((each) => fold(each.value) === fold(typed));
  const only = typed && matches.length === 1 ? matches[0] : undefined;
  choose(kept.has(chosen) ? chosen : (exact ?? only));
}

function move(step) {
  const at = chosen ? matches.indexOf(chosen) + step : Math.min(step, 0);
  choose(matches.at(at % matches.length));
  chosen?.scrollIntoView({ block: "nearest" });
}

function restart() {
  chosen = undefined;
  narrow();
}

function clear() {
  searchBox().value = "";
  restart();
}

document.addEventListener("keydown", (event) => {
  if (event.target !== searchBox() || event.isComposing) return;
  if (event.key === "Escape") return clear();
  if (!["Enter", "ArrowDown", "ArrowUp"].includes(event.key)) return;
  event.preventDefault();
  if (event.key !== "Enter") move(event.key === "ArrowDown" ? 1 : -1);
  else if (!event.repeat) chosen?.click();
});
addEventListener("input", ({ target }) => target === searchBox() && restart());
addEventListener("reset", () => searchBox() && clear());
onEachRender(narrow);
