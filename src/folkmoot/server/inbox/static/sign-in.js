// A link's code is used only when a person presses the button, so a preview cannot use it up.

import { $, here } from "./dom.js";

function askForToken(wanted) {
  $("#by-token").hidden = !wanted;
  $("#by-link").hidden = wanted;
  $("[name=secret]").value = wanted ? "" : location.hash.slice(1);
  $(wanted ? "[name=secret]" : "#sign-in button").focus();
}

function takeLink() {
  if (!location.hash) return;
  askForToken(false);
  history.replaceState(null, "", here());
}

addEventListener("action-refused", () => askForToken(true));
addEventListener("hashchange", takeLink);
takeLink();
