import type { Policy } from "../policy/resolve.ts";
import type { PathRule } from "../policy/rules.ts";

/** Changes when the mounts of a long-lived helper would. */
export function fingerprint({ rules, protectedNames }: Policy): string {
  return (
    protectedNames.join() +
    rules
      .sorted()
      .map(({ path, access, identity, redacted }) => `${path}\0${access}\0${identity}\0${redacted}`)
      .join("\n")
  );
}

/** The restrictions of `now` that do not hold in a tree that was started under `then`. */
export function fallenRules(then: Policy, now: Policy): PathRule[] {
  return now.rules.sorted().filter((rule) => {
    const hides = rule.access === "deny" || rule.redacted !== undefined;
    const restricts =
      hides ||
      rule.reason === "protected" ||
      (rule.access === "read_only" && ["config", "paddock"].includes(rule.reason));
    if (!restricts || rule.kind === "absent" || rule.kind === "symlink") return false;
    const old = then.rules.at(rule.path);
    if (
      old?.access === rule.access &&
      old.identity === rule.identity &&
      (old.redacted === undefined) === (rule.redacted === undefined)
    )
      return false;
    // A protected name that a command is just making, as `git clone` does, is left to it.
    return hides || (old !== undefined && (old.kind !== "absent" || old.placeholder !== undefined));
  });
}
