// Draws docs/console.png from the real console, with a scripted agent in a throwaway project.
import { once } from "node:events";
import { mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { Client, StreamableHTTPClientTransport } from "@modelcontextprotocol/client";
import { chromium } from "playwright-core";
import sharp from "sharp";
import { inWorld, PADDOCK, PIN } from "../bench/support.mjs";

const [HEIGHT, DESKTOP, PHONE, GAP, SCALE] = [640, 860, 360, 16, 1.5];
const FILES = {
  "cart.mjs": "export function total(items) {\n  return items.reduce((sum, item) => sum + item.price, 0);\n}\n",
  "test.mjs": `import { total } from "./cart.mjs";
const sum = total([{ price: 3, quantity: 2 }]);
console.log(sum === 6 ? "1 passed" : \`expected 6, got \${sum}\`);
process.exitCode = Number(sum !== 6);\n`,
};

/** The picture shows paths, so the server sees the project under a made-up name. */
async function serveShop(world) {
  mkdirSync(join(world.home, "shop"));
  for (const [name, text] of Object.entries(FILES)) writeFileSync(join(world.home, "shop", name), text);
  await world.run(["git", "init", "-q", join(world.home, "shop")]);
  const mounts = ["--dev-bind", "/", "/", "--tmpfs", "/home", "--bind", world.home, "/home/you", "--tmpfs", "/tmp"];
  const server = [process.execPath, PADDOCK, "serve", "--port", "0", "--root", "/home/you/shop"];
  const child = world.start(["bwrap", "--die-with-parent", ...mounts, ...server], {
    env: { HOME: "/home/you", PADDOCK_AUTH_MODE: "none", PADDOCK_OAUTH_ADMIN_PIN: PIN },
  });
  return /http\S+/.exec(String((await once(child.stdout, "data"))[0]))[0];
}

async function work(url) {
  const client = new Client({ name: "claude-code", version: "1" }, { versionNegotiation: { mode: "auto" } });
  await client.connect(new StreamableHTTPClientTransport(new URL(`${url}/mcp`)));
  const call = (name, input) => client.callTool({ name, arguments: input });
  await call("execute", { shell: "node test.mjs" });
  await call("edit_file", { path: "cart.mjs", old_string: "item.price", new_string: "item.price * item.quantity" });
  await call("execute", { shell: "node test.mjs" });
  await call("request_access", { write: [".git"], reason: "To commit the fix", wait_seconds: 0 });
  await client.close();
}

async function logIn(browser, url, width) {
  const page = await browser.newPage({ viewport: { width, height: HEIGHT }, deviceScaleFactor: SCALE });
  await page.goto(`${url}/console`);
  await page.getByLabel("Admin PIN").fill(PIN);
  await page.keyboard.press("Enter");
  await page.getByRole("button", { name: "Allow" }).click({ trial: true });
  return page;
}

await inWorld(async (world) => {
  const url = await serveShop(world);
  await work(url);
  const browser = await chromium.launch({ executablePath: (await world.run(["which", "chromium"])).trim() });
  const [desktop, phone] = [await logIn(browser, url, DESKTOP), await logIn(browser, url, PHONE)];
  await desktop.getByRole("link", { name: "shop" }).click();
  await desktop.locator("summary", { hasText: "cart.mjs" }).click();
  await desktop.getByText("item.quantity").waitFor();
  await desktop.getByRole("main").evaluate((main) => main.scrollTo(0, main.scrollHeight));
  const parts = [
    { input: await desktop.screenshot(), left: GAP * SCALE, top: GAP * SCALE },
    { input: await phone.screenshot(), left: (DESKTOP + 2 * GAP) * SCALE, top: GAP * SCALE },
  ];
  await browser.close();
  const size = { width: (DESKTOP + PHONE + 3 * GAP) * SCALE, height: (HEIGHT + 2 * GAP) * SCALE };
  await sharp({ create: { ...size, channels: 3, background: "#30363d" } })
    .composite(parts)
    .png({ palette: true })
    .toFile(fileURLToPath(new URL("../docs/console.png", import.meta.url)));
});
