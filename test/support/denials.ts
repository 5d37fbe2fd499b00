import { expect } from "vitest";
import { openSession } from "./agent.ts";

/** A session in which every request is allowed. */
export async function openWithoutPrompts(world, args = [], options = {}) {
  const session = await openSession(world, args, options);
  session.screen.type("/permission yolo");
  await session.screen.next("mode_changed");
  return session;
}

/** Runs a script that must fail, makes the one request that its result suggests, and sees it work. Returns what was asked. */
export async function followDenial(agent, script) {
  const blocked = await agent.sh(script);
  expect(blocked.exit_code, script).toBeGreaterThan(0);
  expect(blocked.denied, `${script}\n${blocked.stderr}`).toHaveLength(1);
  const { reason, ...asked } = blocked.denied[0].request;
  expect(await agent.call("request_access", { reason, ...asked })).toMatchObject({ status: "granted" });
  expect(await agent.sh(script), script).toMatchObject({ exit_code: 0 });
  return asked;
}
