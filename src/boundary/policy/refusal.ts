import { PaddockError } from "../../base/errors.ts";
import type { PathRule } from "./rules.ts";

export function whyMasked({ path, access }: PathRule): string {
  if (access !== "deny")
    return `the configuration masks ${path}, so it is read-only and shown without its secret values`;
  return `the configuration masks ${path}, and it is hidden since no masked copy can be shown: that takes a small UTF-8 file and a backend with mounts`;
}

function whyRefused(action: "read" | "write", rule: PathRule): string {
  switch (rule.reason) {
    case "protected":
      return `${rule.path} is protected, because programs outside the sandbox run or trust it`;
    case "secret":
      return `${rule.path} is on the list of secrets`;
    case "mask":
      return whyMasked(rule);
    case "paddock":
      return `${rule.path} is Paddock's own`;
    case "config":
      return `the configuration has ${rule.path} as ${rule.access}`;
    default:
      return action === "write" ? "it is outside the writable directories" : `the host's ${rule.path} is hidden`;
  }
}

/** The error for a path that `rule` keeps from the agent. `target` is the path to ask for. */
export function refusal(action: "read" | "write", path: string, rule: PathRule, target: string = path): PaddockError {
  const never =
    rule.reason === "paddock" || rule.reason === "mask" || (rule.reason === "config" && rule.access === "deny");
  // That grant would be as good as no sandbox.
  if (
    action === "write" &&
    !never &&
    /[\\/]\.git[\\/](.*[\\/])?(config(\.worktree)?|commondir|hooks)$/.test(rule.path)
  ) {
    const hint = "Run `git config`, or the hook manager, as a command. The grant of .git is all that they need.";
    return new PaddockError(
      "denied_by_policy",
      `The file tools cannot write ${path}: ${whyRefused(action, rule)}.`,
      hint,
    );
  }
  // A grant makes an absent path as a folder unless it is told otherwise.
  const isFile = action === "write" && target === path && rule.reason === "default";
  const request = { [action]: [target], create: isFile ? "file" : undefined };
  return new PaddockError(
    "denied_by_policy",
    `The sandbox cannot ${action} ${path}: ${whyRefused(action, rule)}.`,
    never ? "It cannot be granted." : `request_access with ${JSON.stringify(request)} asks the person for it.`,
  );
}
