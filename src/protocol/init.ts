// What a session and the init of its sandbox say to each other, one line of JSON each. A command's streams go ahead of
// its `spawn`, as descriptors on a second socket. The init lives among the agent's processes, so its reports are checked.
import { z } from "zod";
import { failureSchema } from "./results.ts";

export interface SpawnOrder {
  type: "spawn";
  id: number;
  argv: readonly string[];
  cwd: string;
  env: Record<string, string>;
  /** Without it only two descriptors are sent, and the command reads /dev/null. */
  hasInput: boolean;
  terminal: boolean;
}

/** Whom a signal goes to: a program alone, its process group, or all that it started. */
export type SignalTarget = "program" | "group" | "all";

export type InitOrder =
  | SpawnOrder
  | { type: "signal"; id: number; signal: NodeJS.Signals; whom: SignalTarget }
  | { type: "stop"; id: number };

const id = z.int();

export const initReportSchema = z.discriminatedUnion("type", [
  z.object({ type: z.literal("ready") }),
  z.object({ type: z.literal("started"), id, pid: z.int() }),
  z.object({ type: z.literal("failed"), id, error: failureSchema, status: z.literal([126, 127]).optional() }),
  /** The program's own end. `gone` follows when the last process that it started has ended too. */
  z.object({ type: z.literal("exited"), id, code: z.int() }),
  z.object({ type: z.literal("gone"), id }),
  /** There are processes that belong to no command. They share an id, which is below zero. */
  z.object({ type: z.literal("strays"), id: id.negative() }),
]);
export type InitReport = z.output<typeof initReportSchema>;
