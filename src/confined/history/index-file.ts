// An index is a line with its place in the journal and a checksum, and then a line with what it holds.
import { readFileSync, statSync } from "node:fs";
import { join } from "node:path";
import * as z from "zod";
import { unless } from "../../base/errors.ts";
import { parseJson } from "../../base/json.ts";
import { digestOf } from "../../base/secrets.ts";
import { replaceWith } from "../../base/stored.ts";
import type { Store } from "../../history/store.ts";
import type { TreeChange } from "../../protocol/history.ts";

const headSchema = z.object({ version: z.literal(2), seq: z.number(), objects: z.string(), hash: z.string() });

export interface Loaded<Value> {
  value: Value;
  seq: number;
  /** The folder of contents has been made anew since, so it may lack some that the index names. */
  mayLackContents: boolean;
}

const objectsIdentity = ({ objects }: Store): string => String(statSync(objects.folder).birthtimeMs);

/** Call under the store's lock, with a value that takes in every record so far. */
export function saveIndex(store: Store, name: string, value: object): void {
  const body = JSON.stringify(value);
  const head = { version: 2, seq: store.journal.lastSeq, objects: objectsIdentity(store), hash: digestOf(body) };
  replaceWith(join(store.indexFolder, name), `${JSON.stringify(head)}\n${body}`);
}

/** Undefined when there is none, or it is damaged. That costs no step: the tree is only read afresh. */
export function loadIndex<Value>(store: Store, name: string): Loaded<Value> | undefined {
  const bytes = unless(["ENOENT"], () => readFileSync(join(store.indexFolder, name)));
  if (!bytes) return undefined;
  const end = bytes.indexOf("\n");
  const head = headSchema.safeParse(parseJson(bytes.toString("utf8", 0, end))).data;
  const body = bytes.subarray(end + 1);
  if (!head || head.hash !== digestOf(body)) return undefined;
  // With its checksum, this is exactly what `saveIndex` wrote.
  const value = JSON.parse(body.toString()) as Value;
  return { value, seq: head.seq, mayLackContents: head.objects !== objectsIdentity(store) };
}

/** What the records after `seq` changed, in order. */
export function changesAfter(store: Store, seq: number): TreeChange[] {
  return store.journal.after(seq).flatMap(({ changes }) => store.loadChanges(changes) ?? []);
}
