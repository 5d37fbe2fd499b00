import { existsSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { eventually } from "../support/agent.ts";
import {
  button,
  confirm,
  each,
  expectUsable,
  givePin,
  goTo,
  readToEnd,
  shown,
  textOf,
  useBrowser,
  WHOLE_BROWSERS,
} from "../support/console.ts";
import { joinMachine, openHub } from "../support/hub.ts";
import { connectOverHttp, rpc, send, signIn, startServe } from "../support/serve.ts";
import { makeWorld, markedSleep, put } from "../support/world.ts";

const { openBoth } = useBrowser();
const { openPage } = useBrowser(WHOLE_BROWSERS);
const TALL_SCRIPT = Array.from({ length: 60 }, (_, index) => `: step-${index}.`).join("\n");
const textBox = (page) => page.getByRole("group", { name: "What is asked" });

test("Allow waits until all of a request has been in view, and the next one opens at its start", async () => {
  const world = makeWorld();
  const { url, agent } = await openHub(world);
  const pages = await openBoth(world, `${url}/console`);
  const names = ["phone", "desktop", "third", "fourth", "fifth"];
  const ran = () => names.filter((name) => existsSync(join(world.outside, name)));
  for (const name of names) {
    const shell = `: ${name} \u00a0\x1b \\u{a0}\\x1b \\\r\n${TALL_SCRIPT}\ntouch${" ".repeat(3000)}../outside/${name}`;
    await agent.call("without_sandbox", { shell, wait_seconds: 0 });
  }

  await each(pages, async (page) => {
    await shown(page, ": fifth");
    expect(await textBox(page).textContent()).toMatch(/phone .* \\\\r.*touch⟨3000 spaces⟩/);
    expect(await textBox(page).locator(".alert").allInnerTexts()).toEqual(["\\u{a0}\\x1b", "\\r", "⟨3000 spaces⟩"]);
    await expectUsable(page, "inbox");
    await textBox(page).evaluate((box) => (box.scrollTop = box.scrollHeight));
    await page.waitForTimeout(1000);
    expect(await button(page, "Allow").isDisabled()).toBe(true);
    await button(page, "Allow").dispatchEvent("click");
  });
  for (const [index, page] of pages.entries()) {
    expect(ran()).toEqual(names.slice(0, index));
    await readToEnd(page);
    await button(page, "Allow").click();
    await expect.poll(ran).toEqual(names.slice(0, index + 1));
    await shown(textBox(page), `: ${names[index + 1]}`);
    expect([await textBox(page).evaluate((box) => box.scrollTop), await button(page, "Allow").isDisabled()]).toEqual([
      0,
      true,
    ]);
  }

  for (const [index, page] of pages.entries()) {
    await button(page, "Deny").click();
    await shown(textBox(page), `: ${names[index + 3]}`);
    // The second half of a double tap, on the next request's button.
    await button(page, "Deny").click({ force: true });
  }
  expect((await agent.call("poll_job", { job_id: "job-5", wait_seconds: 1 })).status).toBe("awaiting_approval");

  await pages[0].getByLabel("Reason for denying").fill("Not today.");
  await pages[0].keyboard.press("Enter");
  const { error } = await agent.call("poll_job", { job_id: "job-5", wait_seconds: 10 });
  expect([error.code, error.message + error.hint]).toEqual(["denied_by_user", expect.stringContaining("Not today.")]);
}, 90_000);

test("a request of any session shows in every view, and is answered by keyboard, unless the hub only watches", async () => {
  const world = makeWorld();
  const told = await world.webServer();
  put(join(world.home, ".config/paddock/config.yaml"), `session: {notify_url: "http://127.0.0.1:${told.port}/topic"}`);
  const hub = await openHub(world, []);
  const { url, agent } = hub;
  const [trusting, wary] = await Promise.all([joinMachine(world, hub, "api"), joinMachine(world, hub, "web", [])]);
  expect((await agent.call("session_info", trusting.on)).screen_attached).toBe(false);
  const pages = await openBoth(world, `${url}/console/sessions/${wary.id}/jobs`);
  const [phone, desktop] = pages;
  await expect.poll(async () => (await agent.call("session_info", trusting.on)).screen_attached).toBe(true);

  const asked = agent.call("without_sandbox", { shell: "echo allowed", ...trusting.on });
  await each(pages, (page) => page.getByRole("status").getByRole("link", { name: "A request waits in api" }).waitFor());
  await expect.poll(() => phone.title()).toMatch(/^\(1\) web on /);
  await eventually(() => told.seen.length === 1);
  async function tabTo(name) {
    for (let presses = 0; presses < 30; presses++) {
      await desktop.keyboard.press("Tab");
      const focused = desktop.locator(":focus");
      if ((await focused.count()) > 0 && (await focused.innerText()).startsWith(name)) return focused;
    }
    throw new Error(`The keyboard does not reach ${name}.`);
  }
  await (await tabTo("A request waits")).press("Enter");
  await expect.poll(() => desktop.locator(":focus").innerText()).toBe("Inbox");
  const allow = await tabTo("Allow");
  await expect.poll(() => allow.isEnabled()).toBe(true);
  await desktop.keyboard.press("Enter");
  expect((await asked).stdout).toBe("allowed\n");

  const { job_id } = await agent.call("without_sandbox", { shell: "echo watched", wait_seconds: 0, ...wary.on });
  await each(pages, async (page) => {
    await goTo(page, "Inbox");
    await shown(page, "answered on its own machine");
    expect(await page.getByRole("main").getByRole("button").count()).toBe(0);
    await goTo(page, "Sessions");
    await shown(page, /Clients: unnamed client \(\w{4}\)/);
    expect(await textOf(page)).toMatch(/api on .*idle.*web on .*1 waiting.*watch only/s);
    await expectUsable(page, "sessions");
  });
  // A page that sends the answer all the same is refused by the machine.
  const { approval_id } = await wary.screen.next("approval_requested");
  const outcome = await phone.evaluate(
    (frame) =>
      new Promise((resolve) => {
        const socket = new WebSocket(
          `ws://${location.host}/console/events`,
          document.querySelector("#app").dataset.csrf,
        );
        socket.onopen = () => socket.send(JSON.stringify(frame));
        socket.onmessage = ({ data }) => data.includes('"outcome"') && resolve(JSON.parse(data));
      }),
    { type: "call", id: 1, session: wary.id, call: { type: "answer", approval_id, allow: true } },
  );
  expect(outcome.error.message).toContain("decided on its own machine");
  await wary.screen.answer("y");
  expect((await agent.call("poll_job", { job_id, wait_seconds: 10, ...wary.on })).stdout).toBe("watched\n");
}, 90_000);

test("a machine is invited once, and ended only after a question, with its links", async () => {
  const world = makeWorld();
  const hub = await openHub(world);
  const { url, agent } = hub;
  const pages = await openBoth(world, `${url}/console/machines`);
  const machines = await each(pages, async (page) => {
    await button(page, "Invite a machine").click();
    const invitation = (await page.getByText("paddock join http").innerText()).split(" ")[2];
    const machine = await joinMachine(world, hub, page.screen, undefined, invitation);
    await page.getByText("paddock join http").waitFor({ state: "detached" });
    return { ...machine, link: (await agent.call("create_download", { path: "README.md", ...machine.on })).url };
  });
  const own = (await agent.call("create_download", { path: "README.md" })).url;
  const statuses = () => each([...machines.map(({ link }) => link), own], async (link) => (await send(link)).status);
  await each(pages, async (page) => {
    await expect.poll(() => button(page, /^Revoke/).count()).toBe(2);
    await expectUsable(page, "machines");
    await button(page, /^Revoke desktop/).dblclick({ delay: 60 });
    await page.keyboard.press("Escape");
  });
  expect(await statuses()).toEqual([200, 200, 200]);

  const [phone, desktop] = pages;
  await confirm(phone, /^Revoke phone/, "Revoke");
  await machines[0].screen.next("session_closed");
  expect(await statuses()).toEqual([404, 200, 200]);
  const { error } = await agent.sh("true", machines[0].on);
  expect([error.code, error.message, error.hint]).toEqual([
    "unknown_session",
    expect.stringContaining("revoked"),
    expect.not.stringContaining("needs no session_id"),
  ]);

  await each(pages, async (page) => {
    await goTo(page, "Links");
    await expect.poll(() => button(page, /^Revoke/).count()).toBe(2);
    await expectUsable(page, "links");
  });
  await button(desktop, `Revoke ${world.path("README.md")}`).click();
  await expect.poll(statuses).toEqual([404, 200, 404]);
}, 90_000);

test("two clients of one name are told apart, and revoking one ends all that is its own", async () => {
  const world = makeWorld();
  const { url } = await startServe(world);
  const clients = [];
  for (let made = 0; made < 2; made++) {
    const { access_token } = await signIn(url);
    const transport = { requestInit: { headers: { Authorization: `Bearer ${access_token}` } } };
    const agent = await connectOverHttp(world, url, { transport });
    const [job, call] = [markedSleep(), markedSleep()];
    await agent.call("start_command", { shell: job.script });
    await agent.call("request_access", { reason: `client ${made}`, hosts: [`h${made}.test`], wait_seconds: 0 });
    const link = (await agent.call("create_download", { path: "README.md" })).url;
    const inFlight = agent.sh(call.script).catch(() => {});
    const state = async () => [
      job.running(),
      call.running(),
      (await send(link)).status,
      (await rpc(url, access_token)).status,
    ];
    clients.push({ inFlight, state });
  }
  const pages = await openBoth(world, `${url}/console/clients`);
  const [phone, desktop] = pages;
  await each(pages, async (page) => {
    await shown(page, "has called project");
    expect(new Set(await page.getByText(/^Test \(\w{4}\)$/).allInnerTexts()).size).toBe(2);
    await expectUsable(page, "clients");
  });
  await goTo(desktop, "Inbox");
  await shown(desktop, "h0.test");
  const [first, second] = await phone.getByText(/^Test \(\w{4}\)$/).allInnerTexts();
  await shown(desktop.getByRole("region", { name: "Request" }), `from ${first}`);
  await shown(desktop.getByRole("region", { name: "Also waiting" }), `from ${second}`);
  await button(phone, /^Revoke Test/)
    .first()
    .click();
  await shown(phone.getByRole("dialog"), "jobs, requests and links end");
  await expectUsable(phone, "confirm");
  await button(phone.getByRole("dialog"), "Revoke").click();

  expect((await clients[0].inFlight).error.message).toContain("revoked");
  await expect
    .poll(() => each(clients, ({ state }) => state()))
    .toEqual([
      [0, 0, 404, 401],
      [1, 1, 200, 200],
    ]);
  await desktop.getByText("h0.test").waitFor({ state: "detached" });
  await shown(textBox(desktop), "h1.test");
}, 90_000);

test("the console can be added to a home screen, and Back, a wrong address and logging out lead somewhere", async () => {
  const world = makeWorld();
  const { url } = await startServe(world, []);
  const first = await openPage(world, "phone");
  await first.goto(`${url}/console`);
  await expectUsable(first, "login");
  const session = await first.context().newCDPSession(first);
  const { errors, data } = await session.send("Page.getAppManifest");
  const { installabilityErrors } = await session.send("Page.getInstallabilityErrors");
  // A test's profile is a private one, from which nothing can be installed.
  const obstacles = installabilityErrors.filter(({ errorId }) => errorId !== "in-incognito");
  expect([errors, obstacles, JSON.parse(data).display]).toEqual([[], [], "standalone"]);
  expect((await send(url + JSON.parse(data).icons[0].src)).headers["content-type"]).toBe("image/png");

  await first.goto(`${url}/console/inbox`);
  await first.getByLabel("Admin PIN").fill("wrong");
  await Promise.all([first.waitForEvent("load"), button(first, "Log in").click()]);
  await first.getByRole("alert").waitFor();
  await givePin(first);
  const back = await first.goBack();
  expect([back.url(), back.status()]).toEqual([`${url}/console/inbox`, 200]);
  await shown(first, "No request is waiting.");

  await each(await openBoth(world, `${url}/console/links`), async (page) => {
    expect(page.url()).toBe(`${url}/console/links`);
    await page.goto(`${url}/console/login`);
    await shown(page, "No request is waiting.");
    await page.goto(`${url}/console/sessions/%3Cb%3E/jobs`);
    await shown(page, "No such session");
    await goTo(page, "Clients");
    await page.goBack();
    await shown(page, "No such session");
    await page.goForward();
    await button(page, "Log out").click();
    await page.getByLabel("Admin PIN").waitFor();
  });
}, 90_000);
