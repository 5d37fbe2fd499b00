// The two sides of a session: the agent, through the official MCP client, and the person, at a screen.
import { createInterface } from "node:readline";
import { setTimeout as sleep } from "node:timers/promises";
import { Client } from "@modelcontextprotocol/client";
import { StdioClientTransport } from "@modelcontextprotocol/client/stdio";
import { vi } from "vitest";
import { ANSWER_GUARD_MS } from "../../src/base/limits.ts";
import { PADDOCK, preloadFor } from "./world.ts";

export const eventually = (check) => vi.waitUntil(check, { timeout: 15_000, interval: 10 });
export const pastGuard = () => sleep(ANSWER_GUARD_MS + 50);

export async function connectAgent(
  world,
  args = ["--root", world.project],
  { env = {}, client: options = {}, bin = PADDOCK, under = [], name = "test", cwd = world.root } = {},
) {
  const client = new Client({ name, version: "1" }, options);
  const [command, ...rest] = [...under, process.execPath, ...preloadFor(under), bin, "mcp", ...args];
  const transport = new StdioClientTransport({
    command,
    args: rest,
    env: { ...world.env, ...env },
    cwd,
    stderr: "ignore",
  });
  await client.connect(transport);
  world.cleanups.push(() => client.close());
  return { ...agentOf(client), pid: transport.pid };
}

export function agentOf(client) {
  const raw = (name, input = {}, callOptions?) => client.callTool({ name, arguments: input }, callOptions);
  const text = async (name, input, callOptions?) => (await raw(name, input, callOptions)).content[0].text;
  /** A JSON result; a failure comes back as `{error}`. */
  const call = async (name, input?, callOptions?) => JSON.parse(await text(name, input, callOptions));
  const sh = (shell, input = {}) => call("execute", { shell, ...input });
  return { client, raw, text, call, sh };
}

/** Reads a child's lines of JSON. */
export function jsonLines(child) {
  const all = [];
  createInterface({ input: child.stdout }).on("line", (line) => all.push(JSON.parse(line)));
  return all;
}

export function screenOf(child) {
  const events = jsonLines(child);
  const taken = new Set();
  /** The first event of a type that has not been asked for yet. */
  async function next(type, matches = (_event) => true) {
    const event = await eventually(() =>
      events.find((candidate) => candidate.type === type && !taken.has(candidate) && matches(candidate)),
    );
    taken.add(event);
    return event;
  }
  const type = (line) => child.stdin.write(`${line}\n`);
  return {
    child,
    events,
    next,
    type,
    ofType: (wanted) => events.filter((event) => event.type === wanted),
    /** Answers the next request that comes on show, and returns it. */
    async answer(line) {
      const { approval_id } = await next("approval_shown");
      await pastGuard();
      type(line);
      await next("approval_resolved", (event) => event.approval_id === approval_id);
      return events.find((event) => event.type === "approval_requested" && event.approval_id === approval_id);
    },
  };
}

export async function startScreen(world, args = [], options = {}) {
  const screen = screenOf(world.paddock(["start", "--json", ...args], options));
  return { ...screen, id: (await screen.next("session_started")).id };
}

/** A session with a person at its screen, and an agent pinned to it. */
export async function openSession(world, args = [], options = {}) {
  const screen = await startScreen(world, args, options);
  const agent = await connectAgent(world, ["--session", screen.id]);
  /** Makes a call, and answers the request that it raises. */
  async function asking(answer, name, input) {
    const [result, request] = await Promise.all([agent.call(name, input), screen.answer(answer)]);
    return { result, request };
  }
  return { screen, agent, asking };
}
