import type { Child, Disk, Entry, Link } from "../policy/disk.ts";
import { DiskSnapshot } from "../../os/disk.ts";

/** A disk that remembers what it was asked. While the answers hold, so does whatever was worked out from them. */
export class RecordedDisk implements Disk {
  readonly #disk: DiskSnapshot;
  readonly #questions: { ask: (disk: DiskSnapshot) => unknown; answer: string | undefined }[] = [];

  constructor(gitTrustedPaths: Disk["gitTrustedPaths"]) {
    this.#disk = new DiskSnapshot({ gitTrustedPaths });
  }

  #record<Answer>(ask: (disk: DiskSnapshot) => Answer): Answer {
    const answer = ask(this.#disk);
    this.#questions.push({ ask, answer: JSON.stringify(answer) });
    return answer;
  }

  // These three follow from the entries that the snapshot has looked up.
  readonly entry = (path: string): Entry => this.#disk.entry(path);
  readonly realPath = (path: string): string => this.#disk.realPath(path);
  readonly linksOn = (path: string): Link[] => this.#disk.linksOn(path);

  readonly read = (path: string): string | undefined =>
    this.entry(path).kind === "file" ? this.#record((disk) => disk.read(path)) : undefined;
  readonly list = (folder: string): string[] => this.#record((disk) => disk.list(folder));
  readonly children = (folder: string): Child[] => this.#record((disk) => disk.children(folder));
  readonly isEmpty = (folder: string): boolean => this.#record((disk) => disk.isEmpty(folder));
  readonly gitTrustedPaths = (gitFolder: string, worktree: string): string[] =>
    this.#record((disk) => disk.gitTrustedPaths(gitFolder, worktree));

  /** Call when the work is done. Returns the function that tells whether the disk would still answer the same. */
  seal(): () => boolean {
    const entries = this.#disk.lookedUp().map((path) => [path, this.#disk.entry(path).identity] as const);
    return () => {
      const now = new DiskSnapshot({ gitTrustedPaths: this.#disk.gitTrustedPaths });
      return (
        entries.every(([path, identity]) => now.entry(path).identity === identity) &&
        this.#questions.every(({ ask, answer }) => JSON.stringify(ask(now)) === answer)
      );
    };
  }
}
