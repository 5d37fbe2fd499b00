// The screen that README.md shows.
import { join } from "node:path";
import { expect, test } from "vitest";
import { connectAgent } from "../support/agent.ts";
import { inTerminal } from "../support/terminal.ts";
import { makeWorld, put } from "../support/world.ts";
import { blocksOf, PATIENCE, patternOf } from "./reader.ts";

const CART = `export function total(items) {
  return items.reduce((sum, item) => sum + item.price, 0);
}
`;
const CART_TEST = `import { total } from "../src/cart.js";
const sum = total([{ price: 3, quantity: 2 }]);
console.log(sum === 6 ? "1 passed" : \`expected 6, got \${sum}\`);
process.exitCode = sum === 6 ? 0 : 1;
`;

test("the README's screen is real output", { timeout: 60_000 }, async () => {
  const world = makeWorld();
  const shop = join(world.home, "shop");
  put(join(shop, "package.json"), '{"type": "module"}');
  put(join(shop, "src/cart.js"), CART);
  put(join(shop, "test/cart.js"), CART_TEST);
  await world.host("git init -q && git add -A && git commit -qm start", { cwd: shop });

  const screen = inTerminal({ ...world, project: shop }, ["start", "shop"], { cols: 120 });
  await screen.shows("Sandbox:");
  const agent = await connectAgent(world, ["--here"], { cwd: shop, name: "claude-code" });
  await agent.sh("node test/cart.js");
  await agent.text("read_file", { path: "src/cart.js" });
  const edits = [{ old_text: "item.price", new_text: "item.price * item.quantity" }];
  await agent.call("edit_file", { path: "src/cart.js", edits });
  await agent.sh("node test/cart.js");
  await agent.sh("git commit -qam 'Count quantities'");
  const request = agent.call("request_access", { write: [".git"], reason: "To commit the fix" });

  // The test's home folder is longer than the README's, and no line that holds it is wrapped.
  const shown = () => `${screen.text().replaceAll(world.home, "/home/you")}\n`;
  const [{ text }] = blocksOf("README.md").filter(({ language }) => language === "text");
  await expect.poll(shown, PATIENCE).toMatch(patternOf(text));
  await agent.client.close();
  await expect(request).rejects.toThrow("Connection closed");
});
