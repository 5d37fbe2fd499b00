import sharp from "sharp";
import { expect, test } from "vitest";
import { connectAgent } from "../support/agent.ts";
import { LANDLOCK, makeWorld } from "../support/world.ts";

const PAGE = `<title>Shop</title><input aria-label="Name"><select aria-label="Size"><option>S<option>L</select>
<button onclick="out.textContent = 'Hello ' + document.querySelector('input').value + document.querySelector('select').value; console.error('boom')">Greet</button>
<p id="out"></p><div style="height: 5000px"></div>`;
const SHIFTING = `<style>button { display: block } #tip { display: none; height: 100px } #menu:hover + #tip { display: block }
#shake:hover { animation: shake 1s infinite } @keyframes shake { to { translate: 3px } }</style>
<button id="menu">Menu</button><div id="tip">Tip</div><button onclick="document.title = 'saved'">Save</button><iframe></iframe>
<button id="shake" onclick="document.title = 'shaken'">Shake</button>
<button onclick="document.title = '[' + prompt('Name?', 'Ada') + ']'">Ask</button>`;

test("the browser is off by default", async () => {
  const agent = await connectAgent(makeWorld());
  expect((await agent.client.listTools()).tools.map(({ name }) => name)).not.toContain("browser_open");
  expect((await agent.call("browser_open", { url: "http://localhost/" })).error.code).toBe("denied_by_policy");
});

test("it drives the agent's dev server, and sees nothing else", async () => {
  const world = makeWorld({ files: { "index.html": PAGE, "shifting.html": SHIFTING } });
  const host = await world.webServer();
  const agent = await connectAgent(world, ["--root", world.project, "-c", "browser.enabled=true"]);
  const { job_id } = await agent.call("start_command", { shell: "python3 -u -m http.server 8000 --bind 127.0.0.1" });
  await agent.call("poll_job", { job_id, until: "Serving" });

  const snapshot = await agent.text("browser_open", { url: "http://localhost:8000/" });
  const ref = (name) => new RegExp(`"${name}".*\\[ref=(\\w+)\\]`).exec(snapshot)?.[1] ?? snapshot;
  await agent.text("browser_act", { action: "type", ref: ref("Name"), text: "Ada" });
  await agent.text("browser_act", { action: "select", ref: ref("Size"), text: "L" });
  expect(await agent.text("browser_act", { action: "click", ref: ref("Greet") })).toMatch(
    /title: Shop\n.*console error: boom\n.*Hello AdaL/s,
  );
  expect((await agent.call("browser_act", { action: "select", ref: ref("Size"), text: "XL" })).error).toMatchObject({
    message: 'The list has no option "XL".',
    hint: 'It offers "S", "L".',
  });
  expect((await agent.call("browser_act", { action: "click", ref: "e999" })).error.code).toBe("not_found");
  const [image] = (await agent.raw("browser_screenshot", { full_page: true })).content;
  expect(await sharp(Buffer.from(image.data, "base64")).metadata()).toMatchObject({ format: "png", height: 2000 });

  const shifting = await agent.text("browser_open", { url: "http://0.0.0.0:8000/shifting.html" });
  const act = (action, name, text) =>
    agent.text("browser_act", { action, text, ref: new RegExp(`"${name}".*\\[ref=(\\w+)\\]`).exec(shifting)[1] });
  await act("hover", "Menu");
  expect(await act("click", "Save")).toContain("title: saved");
  expect(await act("click", "Shake")).toContain("title: shaken");
  await act("click", "Ask");
  expect(await agent.text("browser_act", { action: "dialog", text: "" })).toContain("title: []");
  const script = 'const reply = await fetch("http://0.0.0.0:8000/", { mode: "no-cors" }); reply.type';
  expect(await act("evaluate", "Ask", script)).toContain('result: "opaque"');

  const missed = await agent.call("browser_open", { url: `http://127.0.0.1:${host.port}/` });
  expect(missed.error.message).toContain("ERR_CONNECTION_REFUSED");
  expect(missed.denied[0].request.host_ports).toEqual([host.port]);
  expect(await agent.text("browser_open", { url: "http://blocked.test/" })).toContain("not an allowed host");
  expect([host.seen.length, (await world.host(`curl -sf http://127.0.0.1:${host.port}/`)).code]).toEqual([0, 0]);
  await agent.text("browser_act", { action: "close" });
  expect((await agent.call("browser_screenshot")).error.code).toBe("not_found");
  // No call of Chromium's own may put a question to the person.
  expect((await world.run(["log"])).stdout.match(/block +\S+/g)).toEqual(["block  blocked.test:80"]);
}, 90_000);

test("on Landlock it runs as the headless shell, or says that it needs that", async () => {
  const world = makeWorld({ files: { "index.html": PAGE, "shifting.html": SHIFTING } });
  const agent = await connectAgent(world, ["--root", world.project, "-c", "browser.enabled=true", ...LANDLOCK]);
  expect(await agent.text("browser_open", { url: `file://${world.path("index.html")}` })).toContain(
    (await world.host("command -v chromium-headless-shell")).code === 0
      ? "title: Shop"
      : "Install chromium-headless-shell",
  );
}, 60_000);
