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
