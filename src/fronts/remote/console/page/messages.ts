// What became of the person's last action. A failure stays until it is dismissed, or another action begins.
import { messageOf, PaddockError } from "../../../../base/errors.ts";
import { Store } from "./store.ts";

export const message = new Store<{ text: string; isFailure: boolean } | undefined>(undefined);

/** What the person began, and is not done yet. */
export const progress = new Store<string | undefined>(undefined);

export function describeFailure(error: unknown): string {
  return error instanceof PaddockError ? `${error.message} ${error.hint}`.trim() : messageOf(error);
}

/** It may resolve with lines to tell. */
export type Task = () => Promise<string[] | void> | void;

export async function attempt(task: Task): Promise<void> {
  message.set(undefined);
  try {
    const lines = await task();
    if (lines?.length) message.set({ text: lines.join(" "), isFailure: false });
  } catch (error) {
    message.set({ text: describeFailure(error), isFailure: true });
  }
}
