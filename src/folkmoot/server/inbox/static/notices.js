// Tells the person what an action is doing, and how it ended.

import { $ } from "./dom.js";

const RESULT_MS = 8000;
let resultTimer;

function show(id, message) {
  $(id).textContent = message;
  $(id).hidden = !message;
}

// A problem stays until it is clicked, or until the next action.
export const showProblem = (message) => show("#problem", message);
export const showProgress = (message) => show("#progress", message);

export function showResult(message) {
  show("#result", message);
  clearTimeout(resultTimer);
  resultTimer = setTimeout(() => show("#result", ""), RESULT_MS);
}

export function showOnNextPage(notices) {
  sessionStorage.notices = JSON.stringify(notices);
}

const carried = JSON.parse(sessionStorage.notices ?? "{}");
sessionStorage.removeItem("notices");
showProblem(carried.problem ?? "");
showResult(carried.result ?? "");
for (const id of ["#problem", "#result"]) $(id).addEventListener("click", () => show(id, ""));
