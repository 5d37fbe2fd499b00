import type { Client } from "./messages.ts";

const TAG_LENGTH = 4;

/** Two clients of one name differ by the start of their ids. */
export function taggedName({ id, name }: Client): string {
  return `${name} (${id.slice(0, TAG_LENGTH)})`;
}
