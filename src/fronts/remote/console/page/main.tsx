// The console, in the browser. Text reaches the page only as text nodes.
import { render } from "preact";
import { App } from "./app.tsx";
import { connect } from "./connection.ts";
import { watchMovement } from "./ui/steady.ts";

const root = document.getElementById("app");
if (root) {
  connect(root.dataset.csrf ?? "");
  watchMovement(root);
  render(<App />, root);
}

// A refused PIN leaves a POST in the browser's history, which Back cannot show again. This puts a view in its place.
const next = document.querySelector<HTMLInputElement>("input[name=next]");
if (next) history.replaceState(null, "", next.value);
