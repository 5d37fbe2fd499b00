import { existsSync } from "node:fs";
import { dirname, join } from "node:path";
import { expect, test } from "vitest";
import {
  button,
  confirm,
  each,
  expectEndInView,
  expectUsable,
  goTo,
  readToEnd,
  shown,
  textOf,
  useBrowser,
} from "../support/console.ts";
import { openHub } from "../support/hub.ts";
import { makeWorld, markedSleep, put, read } from "../support/world.ts";

const { openBoth } = useBrowser();
const MARKUP = "<img src=x onerror=alert(1)>";
const STEADY_MS = 700;

test("the timeline opens each command to its whole output, also after a reload", async () => {
  const world = makeWorld();
  const { url, agent } = await openHub(world);
  const { id } = await agent.call("session_info");
  const progress = String.raw`1%%\r2%%\033[2K\033[1G\033]8;;http://a.test\007done\033]8;;\007\r\n`;
  await agent.sh(
    `seq -f 'line %g.' 20000; printf '${progress}\\033[31mred\\033[0m ${MARKUP} \\033[2J\\342\\200\\256\\n' >&2`,
  );
  await agent.call("write_file", { path: "a.txt", content: `${MARKUP}\n` });
  for (let reads = 0; reads < 30; reads++) await agent.text("read_file", { path: "a.txt" });
  const pages = await openBoth(world, `${url}/console/sessions/${id}`, { timezoneId: "Asia/Kolkata", locale: "en-GB" });
  const sleeps = [markedSleep(), markedSleep()];
  for (const [index, { script }] of sleeps.entries())
    await agent.call("start_command", { shell: `echo early-${index}; read -r; echo late-${index}; ${script}` });

  await each(pages, async (page) => {
    await page.reload();
    await each([/^early-0$/m, /^early-1$/m, /^…$/m, /^done$/m], (text) => shown(page.locator("pre"), text));
    await page.locator("summary", { hasText: "a.txt" }).click();
    await shown(page, `+${MARKUP}`);
    const [iso, clock] = await page
      .locator("time")
      .first()
      .evaluate((time) => [time.dateTime, time.textContent]);
    expect(clock.padStart(5, "0")).toBe(new Date(Date.parse(iso) + 5.5 * 3_600_000).toISOString().slice(11, 16));
    await expectUsable(page, "timeline");

    const whole = page.getByRole("link", { name: "Whole output of job-1" });
    const output = page.getByRole("region", { name: "Output" });
    const below = await page.getByRole("main").evaluate((main) => {
      main.scrollTo(0, 50);
      return main.scrollHeight - main.clientHeight - main.scrollTop;
    });
    expect(below).toBeGreaterThan(200);
    const { y } = await whole.boundingBox();
    await whole.click();
    await shown(output, "line 1.");
    await expectEndInView(button(output, "Skip to the end"));
    await page.goBack();
    await expect.poll(async () => (await whole.boundingBox()).y).toBeCloseTo(y, -1);
    await page.goForward();
    await page.reload();
    await shown(output, "line 1.");
    await each([button(output, "Skip to the end"), button(output, "Skip to the errors")], expectEndInView);
    await button(output, "Skip to the end").click();
    await expectEndInView(output.locator("pre", { hasText: "line 20000." }));
    await button(output, "Back to the start").click();
    await shown(output, "line 1.");
    await expectEndInView(button(output, "Skip to the errors"));
    await button(output, "Skip to the errors").click();
    await expectEndInView(page.getByRole("region", { name: "Errors" }));
    for (let pagesRead = 1; pagesRead < 4; pagesRead++) await button(output, /Show more/).click();
    await shown(output, "line 20000.");
    expect(await output.locator("pre").textContent()).toBe((await world.host("seq -f 'line %g.' 20000")).stdout);
    const errors = page.getByRole("region", { name: "Errors" });
    expect([await errors.locator(".red").innerText(), await errors.locator("pre").innerText()]).toEqual([
      "red",
      `done\nred ${MARKUP} \\x1b[2J\\u{202e}\n`,
    ]);
    await button(errors, "Show what was overwritten").click();
    await shown(errors, String.raw`1%\r2%\x1b[2K`);
    expect(await page.locator("img").count()).toBe(0);

    await goTo(page, "Jobs");
    await shown(page, "early-1");
    await expectUsable(page, "jobs");
    await page.getByRole("link", { name: "early-0" }).click();
    await shown(output, "early-0");
  });
  await agent.call("send_input", { job_id: "job-2", text: "\n", wait_seconds: 0 });
  await each(pages, async (page) => {
    await shown(page.locator("pre"), "late-0");
    await expectUsable(page, "output");
  });
  await expect.poll(sleeps[0].running).toBe(1);
  await button(pages[0], "Stop job-2").click();
  await expect.poll(sleeps[0].running).toBe(0);
}, 90_000);

test("changes are reviewed by step and by file, and undone", async () => {
  const world = makeWorld({ files: { "one.txt": "old one\n", "two  words.txt": "old two\n" } });
  const { url, agent } = await openHub(world);
  const { id } = await agent.call("session_info");
  const pages = await openBoth(world, `${url}/console/sessions/${id}/changes`, { colorScheme: "dark" });
  const [phone, desktop] = pages;
  await each(pages, (page) => shown(page, "No file has changed."));
  await agent.sh("echo new one > one.txt; echo new two > 'two  words.txt'");
  await agent.call("write_file", { path: "three.txt", content: "three\n" });

  await each(pages, async (page) => {
    await page.locator("summary", { hasText: "three.txt" }).waitFor();
    await page.getByRole("link", { name: "#1 echo" }).click();
    await page.getByRole("region", { name: "Step 1" }).locator("summary", { hasText: "words.txt" }).click();
    await shown(page, "-old two");
    expect(await page.locator("summary").allInnerTexts()).toEqual([
      "one.txt changed +1 −1",
      "two  words.txt changed +1 −1",
    ]);
    await expectEndInView(button(page, "Undo this step"));
    await expectUsable(page, "changes");
  });
  await button(phone, "Undo this file").click();
  await shown(phone.getByRole("dialog"), "words.txt");
  await shown(phone, "An undo is under way");
  await expectUsable(phone, "undo");
  await button(phone.getByRole("dialog"), "Undo").click();
  await expect.poll(() => read(world.path("two  words.txt"))).toBe("old two\n");
  expect(read(world.path("one.txt"))).toBe("new one\n");
  await shown(phone.getByRole("status"), "Undone: 1 path.");
  await shown(phone.locator("details"), /^Undone by #3/);
  expect(await phone.locator("details").getByRole("button").allInnerTexts()).toEqual(["Redo"]);
  await expectUsable(phone, "undone");

  await shown(desktop, "partly undone by #3");
  await button(desktop, "Undo step 2").click();
  await desktop.getByRole("dialog").press("Escape");
  await shown(phone, "#3");
  await phone.getByText("A request waits").waitFor({ state: "detached" });
  await desktop.getByText("An undo is under way").waitFor({ state: "detached" });
  expect([existsSync(world.path("three.txt")), await desktop.getByText("Undone:").count()]).toEqual([true, 0]);
  await confirm(desktop, "Undo step 2", "Undo");
  await expect.poll(() => existsSync(world.path("three.txt"))).toBe(false);

  await agent.sh(
    "touch .a $(seq -f '%g.txt' 60); echo x > .envrc; for n in 376 377; do echo $n > $(printf bad\\\\$n); done",
  );
  await each(pages, async (page) => {
    await goTo(page, "Changes");
    await shown(page.locator("summary").first(), "check this");
    expect(await textOf(page)).toMatch(/Check these.*check this\s*\.envrc.*1\.txt/s);
    await expectUsable(page, "flagged");
    const { y } = await page.getByRole("region", { name: "Steps" }).boundingBox();
    expect(y).toBeLessThan(2 * page.viewportSize().height);
    await button(page, /Show \d+ more files/).click();
    await page.locator("summary", { hasText: "bad" }).last().click();
    const opened = page.locator("details[open]");
    await each(["+377", "Undoing the step restores it."], (text) => shown(opened, text));
    expect(await opened.getByRole("button").count()).toBe(0);
  });

  await agent.sh("echo newer one > one.txt");
  await desktop.locator("summary", { hasText: "one.txt" }).click();
  await shown(desktop, "+newer one");
  await confirm(desktop, "Undo its newest change", "Undo");
  await shown(desktop, "Its newest change was undone by #7.");
  await confirm(desktop, "Redo", "Undo");
  await expect.poll(() => read(world.path("one.txt"))).toBe("newer one\n");
  await button(desktop, "Undo its newest change").waitFor();
}, 90_000);

test("grants and credentials are given and revoked one at a time, and what is typed stays", async () => {
  const world = makeWorld();
  const shared = dirname(put(join(world.home, ".aws/config"), "[default]"));
  put(join(world.outside, "token"), "made-up-token-0123456789");
  const config = `
credentials: {acme: {env: ACME_TOKEN, from: {file: "${world.outside}/token"}, hosts: [api.acme.test]}}
session: {grants: {hosts: [a.test, b.test, c.test, d.test]}}`;
  const { url, agent } = await openHub(world, [
    "--root",
    ".",
    "--config-file",
    put(join(world.outside, "config.yaml"), config),
  ]);
  const { id } = await agent.call("session_info");
  const grants = async () => (await agent.call("session_info")).grants.map(({ kind, target }) => `${kind} ${target}`);
  const pages = await openBoth(world, `${url}/console/sessions/${id}/access`);
  const [phone, desktop] = pages;

  await each(pages, (page) => page.getByLabel("Folder, host or port").fill("half typed"));
  await agent.sh("echo a job ends > log");
  for (const [page, host] of [
    [phone, "a.test"],
    [desktop, "b.test"],
  ]) {
    const revoke = button(page, `Revoke host ${host}`);
    await revoke.click({ trial: true });
    const { x, y } = await revoke.boundingBox();
    const tap = () => (page === phone ? page.touchscreen.tap(x + 9, y + 9) : page.mouse.click(x + 9, y + 9));
    await tap();
    await revoke.waitFor({ state: "detached" });
    // The next row's button is under the finger now.
    await tap();
    await page.waitForTimeout(STEADY_MS / 2);
  }
  expect(await grants()).toEqual(["host c.test", "host d.test"]);
  expect(await each(pages, (page) => page.getByLabel("Folder, host or port").inputValue())).toEqual([
    "half typed",
    "half typed",
  ]);

  await button(phone, "Grant").first().click();
  await shown(phone.getByRole("alert"), "half typed is not a folder");
  await confirm(desktop, "Grant acme", "Grant");
  await each(pages, async (page) => {
    await button(page, "Revoke credential acme").waitFor();
    await expectUsable(page, "access");
  });
  await button(phone, "Revoke credential acme").click();
  await expect.poll(grants).toEqual(["host c.test", "host d.test"]);

  const asked = agent.call("request_access", { reason: "Both.", read: [shared], write: [shared] });
  await phone.getByRole("link", { name: "A request waits" }).click();
  await button(phone, "Allow").waitFor();
  await readToEnd(phone);
  await button(phone, "Always, in this project").click();
  await asked;
  const remembered = desktop.getByRole("listitem").filter({ hasText: "always, in this project" }).locator(".title");
  await expect
    .poll(async () => (await remembered.allInnerTexts()).toSorted())
    .toEqual([`read ${shared}`, `write ${shared}`]);
  const sleep = markedSleep();
  await agent.call("start_command", { shell: sleep.script });
  await button(desktop, `Revoke write ${shared}`).click();
  await shown(desktop.getByRole("dialog"), /This stops (up to )?1 running job/);
  await expect.poll(sleep.running).toBe(1);
  await expectUsable(desktop, "revoke");
  await button(desktop.getByRole("dialog"), "Revoke").click();
  await expect.poll(sleep.running).toBe(0);
  await expect.poll(grants).toEqual(["host c.test", "host d.test", `read ${shared}`]);

  await goTo(phone, "Sessions");
  await phone.getByRole("link", { name: "project", exact: true }).click();
  await goTo(phone, "Access");
  await phone.getByLabel("Folder, host or port").fill(world.home);
  await button(phone, "Grant").first().click();
  await each(pages, async (page) => {
    await shown(page.getByRole("region", { name: "Grants" }), /as good as no sandbox.*your home folder/);
    await expectUsable(page, "warning");
  });
}, 90_000);
