import * as z from "zod";
import { PaddockError } from "../../base/errors.ts";
import { CHANGES, type ToolDefinition, word } from "./definition.ts";

export const KUBERNETES_TOOLS = {
  create_session: {
    description:
      "Starts a new session in a pod of its own, empty or with a clone of a repository, and gives its session_id. Only this sign-in can use it.",
    annotations: { ...CHANGES, destructiveHint: false, openWorldHint: true },
    needs: "kubernetes",
    input: z.strictObject({
      repository: word.max(2048).optional().describe("A git URL, such as https://host/team/project.git"),
      ref: word.max(255).optional().describe("A branch, tag or commit"),
    }),
  },
  end_session: {
    description: "Ends a session that create_session made, and deletes its files for good.",
    annotations: { ...CHANGES, idempotentHint: true },
    needs: "kubernetes",
    input: z.strictObject({}),
  },
} satisfies Record<string, ToolDefinition>;

export const isKubernetesTool = (name: string): boolean => Object.hasOwn(KUBERNETES_TOOLS, name);

export function needsKubernetes(name: string): PaddockError {
  return new PaddockError(
    "invalid_argument",
    `${name} is only for the sessions that \`paddock serve --kubernetes\` starts in pods.`,
    "The person opens and ends any other session.",
  );
}
