// Carries a login that was made inside to every project. Agents replace its file by a rename, so it cannot be a link or a
// mount, and a refreshed token ends the old one, so copies must follow each other while they run.
//
// The person's own login on the host is never read: two holders of one refresh token can sign each other out.
import { closeSync, constants, fstatSync, lstatSync, openSync, readFileSync, renameSync, rmSync } from "node:fs";
import { join } from "node:path";
import * as z from "zod";
import { unless } from "../../../base/errors.ts";
import { parseJson } from "../../../base/json.ts";
import { MIB } from "../../../base/limits.ts";
import { digestOf } from "../../../base/secrets.ts";
import { readRecord, replaceWith, writeRecord } from "../../../base/stored.ts";
import type { AgentPreset } from "../../policy/agents/presets.ts";
import { isTable, type Table } from "../../policy/agents/settings.ts";
import type { AgentHome } from "./home.ts";

const sharedSchema = z.object({ version: z.literal(1), login: z.record(z.string(), z.unknown()) });
const syncedSchema = z.object({ version: z.literal(1), digest: z.string() });

const digestOfLogin = (login: Table): string => digestOf(JSON.stringify(login));
const isEmpty = (login: Table): boolean => Object.keys(login).length === 0;
const timeOf = (path: string): number => lstatSync(path, { throwIfNoEntry: false })?.mtimeMs ?? 0;

/** Undefined for what is no plain file of JSON, as while it is being written. A link could lead to any secret. */
function readOwn(path: string): Table | undefined {
  if (!lstatSync(path, { throwIfNoEntry: false })) return {};
  const { O_RDONLY, O_NOFOLLOW, O_NONBLOCK } = constants;
  const fd = unless(["ENOENT", "ELOOP", "EACCES", "EPERM", "ENXIO"], () =>
    openSync(path, O_RDONLY | O_NOFOLLOW | O_NONBLOCK),
  );
  if (fd === undefined) return undefined;
  try {
    const stats = fstatSync(fd);
    const value = stats.isFile() && stats.size <= MIB ? parseJson(readFileSync(fd, "utf8")) : undefined;
    return isTable(value) ? value : undefined;
  } finally {
    closeSync(fd);
  }
}

export class SharedLogin {
  /** What this run has done to the login of every project. */
  change: "stored" | "removed" | undefined;
  readonly #isLogin: AgentPreset["login"]["isLogin"];
  readonly #files: Record<"own" | "shared" | "synced" | "draft", string>;

  constructor({ login }: AgentPreset, { agentFolder, projectFolder, places }: AgentHome) {
    this.#isLogin = login.isLogin;
    this.#files = {
      own: join((places[login.folder] ?? places[0]).own, login.file),
      shared: join(agentFolder, "login.json"),
      synced: join(projectFolder, "login-synced.json"),
      draft: join(projectFolder, `login-draft-${process.pid}`),
    };
  }

  get exists(): boolean {
    return !isEmpty(this.#readShared());
  }

  #readShared(): Table {
    return readRecord(this.#files.shared, sharedSchema)?.login ?? {};
  }

  #part(table: Table, isLogin: boolean): Table {
    return Object.fromEntries(Object.entries(table).filter(([key, value]) => this.#isLogin(key, value) === isLogin));
  }

  /** A rename replaces whatever the agent has put there, and follows no link. */
  #writeOwn(table: Table): void {
    const { own, draft } = this.#files;
    if (isEmpty(table)) return rmSync(own, { force: true });
    replaceWith(draft, JSON.stringify(table));
    renameSync(draft, own);
  }

  /**
   * Brings this project's copy and the shared one into step. A sign-out counts only at the `end` of a run, since an agent
   * removes the old login before it makes a new one.
   */
  sync(moment: "start" | "running" | "end"): void {
    const files = this.#files;
    const table = readOwn(files.own);
    if (!table && moment !== "start") return;
    const [own, shared] = [this.#part(table ?? {}, true), this.#readShared()];
    const synced = readRecord(files.synced, syncedSchema)?.digest ?? digestOfLogin({});
    const [hasOwnChanged, hasSharedChanged] = [own, shared].map((login) => digestOfLogin(login) !== synced);
    if (!hasOwnChanged && !hasSharedChanged) return;
    if (isEmpty(own) && !hasSharedChanged && moment === "running") return;

    const isSignOut = isEmpty(own) && !hasSharedChanged && moment === "end";
    const isNewer = !isEmpty(own) && hasOwnChanged && (!hasSharedChanged || timeOf(files.own) > timeOf(files.shared));
    if (isSignOut || isNewer) {
      writeRecord(files.shared, { version: 1, login: own });
      this.change = isSignOut ? "removed" : "stored";
    } else {
      this.#writeOwn({ ...this.#part(table ?? {}, false), ...shared });
    }
    writeRecord(files.synced, { version: 1, digest: digestOfLogin(isSignOut || isNewer ? own : shared) });
  }
}
