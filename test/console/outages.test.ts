import { once } from "node:events";
import { expect, test } from "vitest";
import { button, each, givePin, goTo, shown, textOf, useBrowser } from "../support/console.ts";
import { cableTo, joinMachine, OPEN, openHub } from "../support/hub.ts";
import { startServe } from "../support/serve.ts";
import { makeWorld, markedSleep } from "../support/world.ts";

const { openBoth } = useBrowser();

test("a connection that dies without closing is told, a tap meanwhile fails aloud, and the page comes back", async () => {
  const world = makeWorld();
  const { port, agent } = await openHub(world);
  const { id } = await agent.call("session_info");
  const sleep = markedSleep();
  await agent.call("start_command", { shell: sleep.script });
  const cable = await cableTo(world, port);
  const pages = await openBoth(world, `${cable.url}/console/sessions/${id}/jobs`);
  const [phone, desktop] = pages;
  await each(pages, (page) => button(page, "Stop job-1").waitFor());

  cable.freeze();
  await button(phone, "Stop job-1").click();
  await each(pages, (page) => shown(page.getByRole("alert"), "Not connected, so"));
  await shown(phone.getByRole("alert"), "This may not have been done.");
  await button(desktop, "Stop job-1").click();
  await shown(desktop.getByRole("alert"), "Nothing was done.");

  await agent.sh("echo meanwhile");
  cable.reset();
  await each(pages, async (page) => {
    await page.getByText("Not connected, so").waitFor({ state: "detached" });
    await goTo(page, "Timeline");
    await shown(page.locator("pre"), "meanwhile");
  });
  expect(sleep.running()).toBe(1);
}, 90_000);

test("nothing shows or acts under the name of a machine that is offline, or has left", async () => {
  const world = makeWorld();
  const hub = await openHub(world);
  const { url, agent } = hub;
  const away = await joinMachine(world, hub, "away");
  await agent.call("start_command", { shell: "sleep 600 # of the hub" });
  await agent.call("start_command", { shell: "sleep 600 # of the machine", ...away.on });
  const address = `${url}/console/sessions/${away.id}/jobs`;
  const pages = await openBoth(world, address);
  await each(pages, (page) => shown(page, "of the machine"));

  async function expectOnly(page, text) {
    await shown(page, text);
    expect([page.url(), await textOf(page), await page.getByRole("main").getByRole("button").count()]).toEqual([
      address,
      expect.not.stringContaining("sleep"),
      0,
    ]);
  }
  away.cable.reset();
  away.cable.freeze();
  await each(pages, async (page) => {
    await expectOnly(page, "This session is offline");
    await goTo(page, "Sessions");
    await page.getByRole("link", { name: "project", exact: true }).click();
    await shown(page, "of the hub");
    await goTo(page, "Sessions");
    await page.getByRole("link", { name: "away on" }).click();
    await goTo(page, "Jobs");
    await page.reload();
    await expectOnly(page, "This session is offline");
  });
  away.cable.reset();
  await each(pages, (page) => shown(page, "of the machine"));
  away.screen.child.kill();
  await each(pages, (page) => expectOnly(page, "has ended"));
}, 90_000);

test("after the server is killed or stopped, the history is there and each lost request is named", async () => {
  const world = makeWorld();
  const first = await openHub(world);
  const { url, port, agent } = first;
  const { id } = await agent.call("session_info");
  await agent.sh("echo before the restart | tee kept.txt");
  const pages = await openBoth(world, `${url}/console/sessions/${id}/changes`);

  let server = first;
  for (const signal of ["SIGKILL", "SIGTERM"]) {
    await agent.call("without_sandbox", { shell: `echo lost to ${signal}`, wait_seconds: 0 });
    server.child.kill(signal);
    await once(server.child, "close");
    server = await startServe(world, undefined, { ...OPEN, port });
  }
  await agent.sh("echo after the restart");
  await each(pages, async (page) => {
    await givePin(page);
    await page.locator("summary", { hasText: "kept.txt" }).waitFor();
    await goTo(page, "Timeline");
    await shown(page.locator("pre"), "after the restart");
    expect(await textOf(page)).toMatch(/before the restart.*A request was lost.*SIGKILL.*A request was lost.*SIGTERM/s);
    // Each run has had a job-1.
    await page.getByRole("link", { name: "Whole output of job-1" }).first().click();
    expect(await page.locator("pre").innerText()).toBe("before the restart\n");
    await goTo(page, "Inbox");
    await shown(page.getByRole("region", { name: "Lost in a restart" }), "echo lost to SIGTERM");
    await button(page, "Dismiss").click();
    await page.reload();
    await shown(page, "No request is waiting.");
    expect(await textOf(page)).not.toContain("lost");
  });
}, 90_000);
