// Shows each <time> as an age, and runs down the bar of an answer that can still be undone.

import { $$, onEachRender } from "./dom.js";

const UNITS = Object.entries({ day: 86400, hour: 3600, minute: 60 });
const relative = new Intl.RelativeTimeFormat("en", { style: "short" });
const started = new WeakSet();

function showAges() {
  for (const time of $$("time")) {
    const at = new Date(time.dateTime);
    const seconds = (at - Date.now()) / 1000;
    const unit = UNITS.find(([, length]) => Math.abs(seconds) >= length);
    const age = unit ? relative.format(Math.trunc(seconds / unit[1]), unit[0]) : "now";
    if (time.textContent !== age) time.textContent = age;
    time.title = at.toLocaleString();
  }
}

function startBars() {
  for (const bar of $$("[data-seconds]").filter((each) => !started.has(each))) {
    const left = Math.max(0, bar.dataset.seconds);
    started.add(bar);
    bar.animate({ width: [`${Math.min(100, left * 20)}%`, "0%"] }, left * 1000);
  }
}

onEachRender(showAges);
onEachRender(startBars);
setInterval(showAges, 30_000);
