// Which requests to GitHub only read. All others are put to the person, since the API can move a branch as a push does.
import * as z from "zod";
import { parseJson } from "../../../base/json.ts";

export interface RequestHead {
  method: string;
  path: string;
  query: string;
  contentType: string;
}

/** `json`: whether it only reads depends on its body. */
export type GitHubRequest = "read" | "push" | "json" | "change";

const GRAPHQL = /^(\/api)?\/graphql$/;
const LFS_BATCH = /\/info\/lfs\/objects\/batch$/;

export function kindOfRequest({ method, path, query, contentType }: RequestHead): GitHubRequest {
  if (method === "GET" || method === "HEAD") return "read";
  if (method !== "POST") return "change";
  if (path.endsWith("/git-receive-pack")) return "push";
  // A query could stand in for a field of the body.
  if (query !== "") return "change";
  if (path.endsWith("/git-upload-pack") && contentType === "application/x-git-upload-pack-request") return "read";
  if (!/^application\/(vnd\.git-lfs\+)?json(; ?charset=utf-8)?$/i.test(contentType)) return "change";
  if (path.endsWith("/info/lfs/locks/verify")) return "read";
  return GRAPHQL.test(path) || LFS_BATCH.test(path) ? "json" : "change";
}

/** A comment or a block string changes where strings begin. With one, the word counts anywhere, which costs a question. */
function mayMutate(query: string): boolean {
  const code = /#|"""/.test(query) ? query : query.replace(/"(?:[^"\\\r\n]|\\.)*"/g, " ");
  return /(?<![A-Za-z_])mutation(?!\w)/.test(code);
}

const graphqlRead = z.strictObject({
  query: z.string().refine((query) => !mayMutate(query)),
  variables: z.unknown().optional(),
  operationName: z.string().nullish(),
});
const lfsRead = z.looseObject({ operation: z.literal("download") });

/** The body spelled anew, if it only reads. Servers differ on which of two equal keys counts, and this has one. */
export function bodyThatReads(path: string, body: string): string | undefined {
  const parsed = (GRAPHQL.test(path) ? graphqlRead : lfsRead).safeParse(parseJson(body));
  return parsed.success ? JSON.stringify(parsed.data) : undefined;
}
