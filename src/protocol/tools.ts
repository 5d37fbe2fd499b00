// Every tool's arguments, description and annotations. Validation, `tools/list` and the reference derive from here.
import type * as z from "zod";
import { BROWSER_TOOLS } from "./tools/browser.ts";
import { COMMAND_TOOLS } from "./tools/command.ts";
import type { Feature, ToolDefinition } from "./tools/definition.ts";
import { FILE_TOOLS } from "./tools/file.ts";
import { KUBERNETES_TOOLS } from "./tools/kubernetes.ts";
import { SESSION_TOOLS } from "./tools/session.ts";

export const TOOLS = { ...SESSION_TOOLS, ...FILE_TOOLS, ...COMMAND_TOOLS, ...BROWSER_TOOLS, ...KUBERNETES_TOOLS };

export type ToolName = keyof typeof TOOLS;
export type ToolInput<Name extends ToolName> = z.output<(typeof TOOLS)[Name]["input"]>;
export type CommandInput = ToolInput<"execute">;

export function isToolName(name: string): name is ToolName {
  return Object.hasOwn(TOOLS, name);
}

export const TOOL_NAMES: ToolName[] = Object.keys(TOOLS).filter(isToolName);

export function offeredTools(features: readonly Feature[]): ToolName[] {
  return TOOL_NAMES.filter((name) => {
    const { needs }: ToolDefinition = TOOLS[name];
    return needs === undefined || features.includes(needs);
  });
}
