import { DiskSnapshot } from "../../os/disk.ts";
import { ancestorsOf } from "../../os/paths.ts";
import { backingPath, type RuleSet } from "../policy/rules.ts";

/** The disk as a new sandbox will show it, for a program that has no init to look for it. */
export function sandboxView(rules: RuleSet): DiskSnapshot {
  // The folders on the way to a workspace under /tmp are there, though the rest of the host's /tmp is not.
  const onTheWay = new Set(rules.sorted().flatMap(({ path, backing }) => (backing ? [] : ancestorsOf(path))));
  return new DiskSnapshot({
    locate(path) {
      const rule = rules.ruleFor(path);
      return rule.backing?.isOverlay === false && !onTheWay.has(path) ? backingPath(rule, path) : path;
    },
  });
}
