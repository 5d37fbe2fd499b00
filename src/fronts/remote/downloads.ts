// Links to copies of files. A copy is read through the session's file worker, so the policy decides what can be had.
import { createReadStream, rmSync } from "node:fs";
import { appendFile } from "node:fs/promises";
import { basename, join } from "node:path";
import { Readable } from "node:stream";
import { PaddockError } from "../../base/errors.ts";
import { parseJson } from "../../base/json.ts";
import { MIB } from "../../base/limits.ts";
import { digestOf, randomToken } from "../../base/secrets.ts";
import { byteSize } from "../../base/text.ts";
import type { Locations } from "../../os/locations.ts";
import { ScratchFolder } from "../../os/scratch.ts";
import { parseArguments } from "../../protocol/arguments.ts";
import { FILE_OUTPUTS } from "../../protocol/file-operations.ts";
import { READ_FOR_DOWNLOAD, type CallContext, type CallTool } from "../../protocol/messages.ts";
import { jsonResult, type ToolResult } from "../../protocol/results.ts";
import type { WebContext } from "./requests.ts";

const [DEFAULT_SECONDS, MAX_SECONDS] = [3600, 7 * 86_400];
const LIMITS = { fileBytes: 1024 * MIB, totalBytes: 4096 * MIB, links: 200 };

export interface Download {
  /** The hash of its token. */
  id: string;
  path: string;
  size: number;
  expires: string;
  /** The ids of the session that has the file, and of the client that asked. */
  session: string;
  client: string | undefined;
}

/** The bytes that a Range header asks for; null when it cannot be met. Undefined means the whole file. */
export function rangeOf(header: string | undefined, size: number): { start: number; end: number } | null | undefined {
  const [, from, to] = /^bytes=(\d*)-(\d*)$/.exec(header ?? "") ?? [];
  if (!from && !to) return undefined;
  const start = from ? Number(from) : Math.max(0, size - Number(to));
  const end = from && to ? Math.min(Number(to), size - 1) : size - 1;
  return start <= end ? { start, end } : null;
}

function dispositionOf(path: string): string {
  const name = Buffer.from(basename(path.replaceAll("\\", "/"))).toString();
  const encoded = encodeURIComponent(name).replace(
    /['()*]/g,
    (character) => `%${character.charCodeAt(0).toString(16)}`,
  );
  return `attachment; filename="${name.replace(/[^\w. -]/g, "_")}"; filename*=UTF-8''${encoded}`;
}

export class Downloads {
  readonly #links = new Map<string, Download>();
  readonly #scratch: ScratchFolder;
  readonly #warn: (text: string) => void;

  constructor({ state }: Locations, warn: (text: string) => void) {
    this.#scratch = ScratchFolder.create(join(state, "scratch"), warn);
    this.#warn = warn;
  }

  #checkRoom({ path, size }: Download): void {
    if (size > LIMITS.fileBytes)
      throw new PaddockError("too_large", `${path} is ${byteSize(size)}.`, "A download can have 1 GiB.");
    if (this.#links.size <= LIMITS.links && this.list().reduce((sum, link) => sum + link.size, 0) <= LIMITS.totalBytes)
      return;
    throw new PaddockError(
      "limit_exceeded",
      "Too many links are open.",
      "They expire, and the console can revoke them.",
    );
  }

  /** Returns the session's own failure, if it gave one. */
  async #copy(link: Download, callTool: CallTool, context: CallContext): Promise<ToolResult | undefined> {
    const { path, expires } = link;
    let version: string | undefined;
    for (let offset = 0; version === undefined || offset < link.size;) {
      const result = await callTool(READ_FOR_DOWNLOAD, { path, offset, expires }, context);
      const [block] = result.content;
      if (result.isError || block?.type !== "text") return result;
      const chunk = FILE_OUTPUTS.chunk.parse(parseJson(block.text));
      const bytes = Buffer.from(chunk.data, "base64");
      if (chunk.version !== (version ??= chunk.version) || (bytes.length === 0 && chunk.size > 0))
        throw new PaddockError(
          "io_error",
          `${chunk.path} changed while it was being copied.`,
          "Try again once it is complete.",
        );
      if (!this.#links.has(link.id))
        throw new PaddockError("denied_by_user", "The link was revoked.", "Nothing is served.");
      this.#checkRoom(Object.assign(link, { path: chunk.path, size: chunk.size }));
      await appendFile(join(this.#scratch.path, link.id), bytes, { mode: 0o600 });
      offset += bytes.length;
    }
    return undefined;
  }

  async create(
    baseUrl: string,
    session: string,
    callTool: CallTool,
    input: Record<string, unknown>,
    context: CallContext,
  ): Promise<ToolResult> {
    const { path, expires_seconds = DEFAULT_SECONDS } = parseArguments("create_download", input);
    const [token, lifetime] = [randomToken(), Math.min(expires_seconds, MAX_SECONDS) * 1000];
    const expires = new Date(Date.now() + lifetime).toISOString();
    const link = { id: digestOf(token), path, size: 0, expires, session, client: context.client?.id };
    this.#links.set(link.id, link);
    let complete = false;
    try {
      const failure = await this.#copy(link, callTool, context);
      complete = !failure;
      return failure ?? jsonResult({ url: `${baseUrl}/downloads/${token}`, bytes: link.size, expires: link.expires });
    } finally {
      if (complete) setTimeout(() => this.revoke(link.id), lifetime).unref();
      else this.#discard(link.id);
    }
  }

  serve(context: WebContext, token: string): Response {
    const link = this.#links.get(digestOf(token));
    if (!link || Date.parse(link.expires) <= Date.now())
      return context.text("This link is unknown, revoked or expired.", 404);
    const { id, size, path } = link;
    const tag = `"${id.slice(0, 16)}"`;
    const range = rangeOf(
      (context.req.header("If-Range") ?? tag) === tag ? context.req.header("Range") : undefined,
      size,
    );
    if (range === null) return context.body(null, 416, { "Content-Range": `bytes */${size}` });
    const headers = {
      "Content-Type": "application/octet-stream",
      "Content-Disposition": dispositionOf(path),
      "Content-Length": String(range ? range.end - range.start + 1 : size),
      "Accept-Ranges": "bytes",
      ETag: tag,
      ...(range && { "Content-Range": `bytes ${range.start}-${range.end}/${size}` }),
    };
    if (context.req.method === "HEAD") return context.body(null, range ? 206 : 200, headers);
    return context.body(
      Readable.toWeb(createReadStream(join(this.#scratch.path, id), range)) as ReadableStream,
      range ? 206 : 200,
      headers,
    );
  }

  list(): Download[] {
    return [...this.#links.values()];
  }

  revoke(id: string): void {
    if (this.#links.has(id)) this.#discard(id);
  }

  revokeAll(matches: (link: Download) => boolean): void {
    for (const { id } of this.list().filter(matches)) this.revoke(id);
  }

  #discard(id: string): void {
    this.#links.delete(id);
    rmSync(join(this.#scratch.path, id), { force: true });
  }

  close(): void {
    this.#scratch.remove(this.#warn);
  }
}
