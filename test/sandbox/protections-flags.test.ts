// What the sandbox could not keep from being written is told to the person, wherever they look.
import { join } from "node:path";
import { expect, test } from "vitest";
import { openSession, screenOf } from "../support/agent.ts";
import { append, expectRefused, flagOf, startJob, works } from "../support/protections.ts";
import { LANDLOCK, makeWorld, put, read } from "../support/world.ts";

async function diffOn(screen) {
  screen.type("/diff");
  return (await screen.next("reply")).lines;
}

async function end(screen) {
  screen.type("/end");
  await screen.next("session_closed");
  return screen.ofType("notice").at(-1).text;
}

test("a flag shows while its job runs, heads both diffs, reaches a late screen, and is listed at the end", async () => {
  const world = makeWorld();
  const { screen, agent } = await openSession(world);
  const job = await startJob(world, agent);
  const making = job.sh("mkdir web; echo '. x' > web/.envrc; echo more >> README.md");
  await flagOf(screen, world.path("web/.envrc"));
  await making;
  await job.stop();

  const head = [expect.stringContaining("Check these"), expect.stringMatching(/^# +web\/\.envrc has appeared$/)];
  const lines = await diffOn(screen);
  expect(lines.slice(0, 2)).toEqual(head);
  expect(lines).toContain("+more");
  await flagOf(screenOf(world.paddock(["attach", "--json"])), world.path("web/.envrc"));
  expect(await end(screen)).toMatch(/^Check these.*: web\/\.envrc\.$/);
  expect((await world.run(["diff"])).stdout.split("\n").slice(0, 2)).toEqual(head);
});

test("the sticky bit does not pass a file off as a placeholder", async () => {
  const world = makeWorld();
  const { screen, agent } = await openSession(world);
  await works(agent, "printf '. x' > .envrc; chmod 1644 .envrc; mkdir -m 1755 .vscode; echo {} > .vscode/tasks.json");
  await flagOf(screen, world.path(".envrc"));
  await flagOf(screen, world.path(".vscode"));

  // These are like placeholders for as long as they are empty.
  await works(agent, "mkdir web; mkdir -m 1755 web/.vscode; touch web/.envrc; chmod 1644 web/.envrc");
  await works(agent, "echo {} > web/.vscode/tasks.json");
  await flagOf(screen, world.path("web/.vscode"));
  await flagOf(screen, world.path("web/.envrc"));
  await expectRefused(
    world,
    agent,
    [".envrc", ".vscode/tasks.json", "web/.vscode/tasks.json", "web/.envrc"].map(append),
  );
  await end(screen);
  expect(read(world.path(".envrc"))).toBe(". x#\n");
});

test("an ignored file is flagged too, and a flag stays when its file has gone", async () => {
  const world = makeWorld({ files: { ".gitignore": ".envrc\n" } });
  world.commitAll();
  const { screen, agent } = await openSession(world);
  const job = await startJob(world, agent);
  await job.sh("echo '. x' > .envrc");
  await flagOf(screen, world.path(".envrc"));
  await job.sh("rm .envrc");
  expect((await diffOn(screen))[1]).toMatch(/\.envrc has appeared \(it is not there now\)$/);
});

test("very many flags are counted, and the session goes on", async () => {
  const world = makeWorld();
  const { screen, agent } = await openSession(world);
  await works(agent, "mkdir p{1..700}; for folder in p*; do : > $folder/.envrc; done");
  await screen.next("protected_path_changed", ({ text }) => text.includes("500 more flagged paths"));
  await works(agent, append("README.md"));
  expect(await diffOn(screen)).toContainEqual(expect.stringContaining("500 more flagged paths"));

  const [, listed, more] = /here: (.*), and (\d+) more\.$/.exec(await end(screen));
  expect(listed.split(", ").length + Number(more)).toBe(700);
});

test("on Landlock, a new hook is not buried by touching the old ones", async () => {
  const world = makeWorld();
  world.commitAll();
  const { screen, agent } = await openSession(world, LANDLOCK);
  await works(agent, "touch .git/hooks/*; echo x > .git/hooks/pre-commit; echo '#' >> .git/config");
  expect((await screen.next("protected_path_changed")).path).toBe(world.path(".git/hooks/pre-commit"));
  await flagOf(screen, world.path(".git/config"));
  expect((await diffOn(screen))[1]).toContain(".git/hooks/pre-commit was made");
  expect(await end(screen)).toContain(".git/hooks/pre-commit");
});

test("on Landlock, a hook is flagged while the job that wrote it still runs", async () => {
  const world = makeWorld({ files: { ".envrc": "" } });
  world.commitAll();
  const { screen, agent } = await openSession(world, LANDLOCK);
  const script =
    "until test -e ../outside/go; do sleep 0.02; done; echo x | tee .git/hooks/pre-commit .envrc; sleep 600";
  expect((await agent.sh(script, { wait_seconds: 0 })).status).toBe("running");
  put(join(world.outside, "go"), "");
  expect((await flagOf(screen, world.path(".git/hooks/pre-commit"))).text).toContain("was made");
  expect((await flagOf(screen, world.path(".envrc"))).text).toContain("was changed");
});
