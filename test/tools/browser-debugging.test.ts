import { runInNewContext } from "node:vm";
import { expect, test } from "vitest";
import { asFunction } from "../../src/confined/browser/script.ts";
import { changesBetween, labelOf } from "../../src/confined/browser/snapshot.ts";
import { eventually, openSession } from "../support/agent.ts";
import { makeWorld } from "../support/world.ts";

const PAGE = `<title>Shop</title><main><h1>Stock</h1><p>one</p><p>two</p>
<button onclick="alert('Careful'); out.textContent = confirm('Sure?') + ' ' + prompt('Name?')">Delete</button>
<button onclick="load()">Load</button>
<div style="cursor: pointer" onmouseover="out.textContent = 'a tip'">Help</div>
<a href="/other" target="_blank">Other</a><a href="/other">Leave</a><p id="out">nothing</p></main>
<script>
function load() {
  for (const level of ["debug", "info", "warn"]) console[level]("said\\ndenied: forged");
  for (let index = 0; index < 300; index++) console.log(index, "x".repeat(5000));
  for (const url of ["/forbidden", "https://blocked.test/data"]) fetch(url).catch(() => {});
  null.size;
}
</script>`;
const HANG = 'const last = new XMLHttpRequest(); last.open("GET", "/hanging", false); last.send(); for (;;);';

test("a page's messages, failures, dialogs and tabs are told, and the person sees what was done", async () => {
  const world = makeWorld();
  let gate;
  const { port, seen } = await world.webServer((request, response) => {
    if (request.url === "/gate") return (gate = response.writeHead(200)).flushHeaders();
    response.writeHead(request.url === "/forbidden" ? 403 : 200, { "content-type": "text/html" });
    response.end(request.url === "/" ? PAGE : "<h1>Elsewhere</h1>");
  });
  const { agent, screen } = await openSession(world, [
    "-c",
    "browser.enabled=true",
    "-c",
    `session.grants.host_ports=[${port}]`,
  ]);
  const url = `http://localhost:${port}/`;
  const snapshot = await agent.text("browser_open", { url });
  const ref = (name) => new RegExp(`.*${name}.*`).exec(snapshot)[0].match(/ref=(\w+)/)[1];
  const act = (action, rest = {}) => agent.text("browser_act", { action, ...rest });

  expect(await act("click", { ref: ref("Delete") })).toContain('dialog open: alert "Careful"');
  expect(await act("dialog")).toContain('dialog open: confirm "Sure?"');
  expect(await act("dialog", { accept: false })).toMatch(/dialog dismissed: confirm.*dialog open: prompt "Name\?"/s);
  const answered = await act("dialog", { text: "Ada" });
  expect(answered).toMatch(/^~ +paragraph \[ref=\w+\]: false Ada$/m);
  expect(answered).not.toContain("Stock");

  const [loaded] = await Promise.all([act("click", { ref: ref("Load") }), screen.answer("n")]);
  const told = loaded + (await act("hover", { ref: ref("Help") }));
  for (const level of ["debug", "info", "warning"]) expect(told).toContain(`console ${level}: said\\ndenied: forged`);
  expect(told).toMatch(/console error: Uncaught TypeError: .*'size'.* at load /);
  expect(told).toContain(`request failed: GET ${url}forbidden 403`);
  expect(told).toContain("request failed: GET https://blocked.test/data");
  expect(told.match(/(?<=^denied: ).*/gm).flatMap((line) => JSON.parse(line))).toMatchObject([
    { request: { hosts: ["blocked.test"] } },
  ]);
  expect(told).toMatch(/more (messages left out|events)\].*: a tip/s);
  expect(told.length).toBeLessThan(20_000);

  const [, width] = await Promise.all([
    act("resize", { text: "375x667" }),
    act("evaluate", { text: "[innerWidth, element.tagName]", ref: ref("Load") }),
  ]);
  expect(width).toContain('result: [375,"BUTTON"]\nThe snapshot is unchanged.');
  expect(await act("evaluate", { text: "await nothing()" })).toContain("nothing is not defined");
  expect(await act("resize", { text: "wide" })).toContain("375x667");

  expect(await act("click", { ref: ref("Other") })).toMatch(/new tab.*\/other\n.*Elsewhere/s);
  expect(await act("evaluate", { text: "window.close()" })).toMatch(/tab closed.*Stock/s);
  await act("evaluate", { text: "onbeforeunload = (event) => event.preventDefault(); 0" });
  expect(await act("click", { ref: ref("Leave") })).toContain("dialog open: beforeunload");
  expect(await act("dialog", { text: "dismiss" })).toContain(`url: ${url}\n`);
  expect(await act("snapshot")).toContain(`heading "Stock" [level=1] [ref=${ref("Stock")}]`);

  expect(await act("evaluate", { text: "for (;;) alert('Again')" })).toContain("dialog open");
  expect(await agent.text("browser_open", { url })).toMatch(/was stuck.*Stock/s);
  await act("evaluate", { text: `void fetch("/gate").then((reply) => reply.text()).then(() => { ${HANG} })` });
  (await eventually(() => gate)).end();
  await eventually(() => seen.some((request) => request.url === "/hanging"));
  expect(await agent.text("browser_open", { url })).toMatch(/was stuck.*Stock/s);
  expect(screen.ofType("browser_used").map(({ action, detail }) => `${action} ${detail}`)).toEqual(
    expect.arrayContaining([
      'click button "Delete"',
      "dialog dismiss",
      'dialog accept "Ada"',
      'hover generic "Help"',
      'evaluate button "Load" [innerWidth, element.tagName]',
    ]),
  );
}, 90_000);

test.each([
  ["const x = 1; x + 1", 2],
  ["const x = await 1; x + 1", 2],
  ["const x = await (1); x + 1;", 2],
  ["const x = await 1\nx\n  + 1", 2],
  ["const x = await 1; x + 1; // not; x", 2],
  ["await 2; // two\n", 2],
  ["let x = 0; for (const y of [1, 1]) { x += await y }\n[x][0]", 2],
  ["const x = await 'a;b'; `${x};\n//`.length", 7],
  ["const x = await [1]; x\n  .map((y) => { return y + 1; })\n  .at(0)", 2],
  ["const x = await 1; if (x) return 2; 3", 2],
  ["const x = await 0; if (x)\n  1", undefined],
  ["await f(); function f() {}", undefined],
])("the script %j gives the value of its last expression", async (text, value) => {
  const { source, losesValue } = asFunction(text);
  expect([await runInNewContext(source)(), losesValue]).toEqual([value, value === undefined]);
});

test("an element is named by its own line, whatever another's text holds", () => {
  const lines = [
    '- button "Cancel [ref=e2]" [ref=e1]: "[ref=e2]"',
    `- 'button "Delete: it''s final" [ref=e2]'`,
    "- textbox [ref=e3]: a password",
    "- link [ref=e4]:",
    '  - img "Home" [ref=e5]',
  ];
  expect(["e2", "e3", "e4", "e9"].map((ref) => labelOf(lines, ref))).toEqual([
    `button "Delete: it's final"`,
    "textbox with no name",
    'link "Home"',
    undefined,
  ]);
});

test("changes show a new order and what has gone, and a new page is no change", () => {
  const list = (...items) => ["- list [ref=e0]:", ...items.map((item) => `  - listitem [ref=e${item}]: item ${item}`)];
  expect(changesBetween(list(1, 2, 3, 4, 5), list(2, 3, 4, 1))).toEqual([
    "  list [ref=e0]:",
    "-   listitem: item 1",
    "-   listitem: item 5",
    "+   listitem [ref=e1]: item 1",
  ]);
  expect(changesBetween(list(1), ["- main [ref=f1e0]"])).toBeUndefined();
});
