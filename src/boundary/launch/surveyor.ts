import { DiskSnapshot } from "../../os/disk.ts";
import type { Grant } from "../../protocol/grants.ts";
import type { Disk } from "../policy/disk.ts";
import { PROFILES } from "../policy/profiles.ts";
import { resolvePolicy, type Ground, type Policy } from "../policy/resolve.ts";
import { possibleSecretPaths } from "../policy/secrets.ts";
import type { Settings } from "../policy/settings.ts";
import { fingerprint } from "./drift.ts";
import { RecordedDisk } from "./recorded-disk.ts";
import { PathWatcher } from "./watch.ts";

export interface SurveyorOptions {
  settings: Settings;
  ground: (disk: Disk) => Ground;
  grants: () => readonly Grant[];
  gitTrustedPaths: Disk["gitTrustedPaths"];
  warn: (text: string) => void;
  onChange: (policy: Policy) => void;
}

/** Keeps the policy true to the disk, on which secrets and protected names come and go. */
export class Surveyor {
  readonly #options: SurveyorOptions;
  readonly #watcher: PathWatcher;
  #current: { policy: Policy; fingerprint: string } | undefined;
  #holds: (() => boolean) | undefined;
  #follow = (): void => {};
  #stale = false;
  #watching = false;

  constructor(options: SurveyorOptions) {
    this.#options = options;
    this.#watcher = new PathWatcher((path) => this.#noticeChange(path), options.warn);
  }

  /** Call when the settings, the ground or the grants have changed. */
  invalidate(): void {
    this.#holds = undefined;
  }

  /** Looks at the disk now. The result stays the same object until something in it changes. */
  survey(): Policy {
    this.#stale = false;
    return this.#current && this.#holds?.() ? this.#current.policy : this.#resolve();
  }

  #resolve(): Policy {
    const { settings, gitTrustedPaths, onChange } = this.#options;
    const disk = new RecordedDisk(gitTrustedPaths);
    const ground = this.#options.ground(disk);
    const fresh = resolvePolicy(settings, ground, this.#options.grants(), disk);
    this.#holds = disk.seal();
    const next = { policy: fresh, fingerprint: fingerprint(fresh) };
    const current = next.fingerprint === this.#current?.fingerprint ? this.#current : next;
    this.#current = current;
    const secrets = PROFILES[settings.profile].hidesSecrets ? possibleSecretPaths(ground.secrets) : [];
    this.#follow = () =>
      this.#watcher.follow(
        () => [...fresh.rules.sorted().map(({ path }) => path), ...fresh.protectedNames, ...secrets],
        next.fingerprint,
      );
    if (this.#watching) this.#follow();
    if (current === next) onChange(fresh);
    return current.policy;
  }

  /** The policy as last seen. */
  policy(): Policy {
    const known = this.#watching && this.#watcher.reliable && !this.#stale;
    return (known && this.#current?.policy) || this.survey();
  }

  watch(): void {
    this.#watching = true;
    this.survey();
    this.#follow();
  }

  #noticeChange(path: string): void {
    // Every command makes and removes placeholders.
    const isPlaceholder =
      this.#current?.policy.rules.at(path)?.kind === "absent" && new DiskSnapshot().entry(path).kind === "absent";
    if (this.#stale || isPlaceholder) return;
    this.#stale = true;
    setImmediate(() => {
      if (this.#stale && this.#watching) this.survey();
      if (this.#watching) this.#follow();
    });
  }

  close(): void {
    this.#watching = false;
    this.#watcher.close();
  }
}
