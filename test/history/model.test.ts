// Two agents in two sessions, and a person, do random things to one folder, with kills and a full disk in between.
import { once } from "node:events";
import { existsSync, rmSync } from "node:fs";
import { join, relative } from "node:path";
import fc from "fast-check";
import { expect, test } from "vitest";
import { Store } from "../../src/history/store.ts";
import { connectAgent, eventually } from "../support/agent.ts";
import { anyScript, historyOf, SMALL_TREE } from "../support/history.ts";
import { ownHost } from "../support/namespaces.ts";
import { descendantsOf, isAlive, makeWorld, processesWith, SEEDED, treeOf } from "../support/world.ts";

const who = fc.nat(1);
const anyAction = fc.oneof(
  { weight: 5, arbitrary: fc.record({ type: fc.constant("command"), who, script: anyScript }) },
  fc.record({ type: fc.constant("write"), who, path: fc.constantFrom("a", "d/a", "new/file") }),
  fc.record({ type: fc.constant("person"), script: anyScript }),
  fc.record({ type: fc.constant("look"), who, script: anyScript }),
  {
    weight: 2,
    arbitrary: fc.record({ type: fc.constant("undo"), steps: fc.integer({ min: 1, max: 3 }), isKilled: fc.boolean() }),
  },
  fc.record({ type: fc.constant("kill"), who, script: anyScript }),
  fc.record({ type: fc.constant("full_disk"), who, script: anyScript }),
);

const TYPES = { file: 0o100000, link: 0o120000, folder: 0o40000 };
const sorted = (tree) => [...tree].toSorted(([a], [b]) => (a < b ? -1 : 1));

class Model {
  /** The tree, by the record that it followed. */
  states = new Map();
  /** The tree before each step that no later edit of the person's stands in the way of. */
  beforeStep = new Map();
  agents = [];

  async open() {
    this.world = makeWorld({ files: SMALL_TREE });
    const { root, under, asRoot } = await ownHost(this.world);
    await asRoot(`mount -t tmpfs -o size=8m small ${this.world.home}`);
    this.under = under;
    this.filler = join(root, this.world.home, "filler");
    this.store = new Store(root + historyOf(this.world).store.folder, this.world.project);
    await Promise.all([0, 1].map((index) => this.connect(index)));
  }

  async connect(index) {
    this.agents[index] = await connectAgent(this.world, undefined, { under: this.under });
    await this.agents[index].sh("true");
  }

  /** Without the placeholders, which are there while a job runs. */
  tree = () => sorted(treeOf(this.world.project).filter(([name]) => !name.startsWith(".")));
  run = (args) => this.world.run(args, { under: this.under });
  lastStep = () => this.store.journal.refresh().records.findLast(({ number }) => number)?.number ?? 0;

  async command({ who: index, script }) {
    const before = this.tree();
    const { changed, note } = await this.agents[index].sh(script);
    if (changed?.length === 0) expect(this.tree()).toEqual(before);
    if (!changed) expect(note).toContain("No space is left");
  }

  write = ({ who: index, path }) => this.agents[index].call("write_file", { path, content: String(this.states.size) });

  async person({ script }) {
    await this.world.host(script);
    this.beforeStep.clear();
  }

  async startJob(index, script) {
    const { job_id } = await this.agents[index].call("start_command", { shell: `${script}; sleep 60.5` });
    await eventually(() => hasSleep(this.agents[index].pid));
    return job_id;
  }

  async look({ who: index, script }) {
    const job_id = await this.startJob(index, script);
    const tree = this.tree();
    // With no terminal and no --yes, the undo is shown and declined.
    await Promise.all([this.run(["diff"]), this.run(["undo"])]);
    await this.agents[index].call("stop_job", { job_id });
    expect(this.tree()).toEqual(tree);
  }

  async kill({ who: index, script }) {
    await this.startJob(index, script);
    process.kill(this.agents[index].pid, "SIGKILL");
    await eventually(() => !isAlive(this.agents[index].pid));
    await this.connect(index);
  }

  async full_disk(action) {
    await this.world.host(`cat /dev/zero > ${this.filler}`);
    await this.command(action);
    rmSync(this.filler);
  }

  async undo({ steps, isKilled }) {
    const [tree, last] = [this.tree(), this.lastStep()];
    const args = ["undo", "--yes", "--steps", String(steps)];
    if (isKilled) {
      const child = this.world.paddock(args, { under: this.under });
      const closed = once(child, "close");
      // The intent lasts for a moment only, so this waits without a pause.
      await Promise.race([once(child.stdout, "data"), closed]);
      for (const end = Date.now() + 300; !existsSync(this.store.intentPath) && Date.now() < end;);
      child.kill("SIGKILL");
      await closed;
      await this.agents[0].sh("true");
    }
    const isDone = !existsSync(this.store.intentPath) && this.lastStep() > last;
    const { code, stderr } = isDone ? { code: 0 } : await this.run(args);
    const wanted = this.beforeStep.get(last - steps + 1);
    if (wanted) expect(this.tree()).toEqual(wanted);
    if (code !== 0)
      expect([this.tree(), stderr]).toEqual([tree, expect.stringMatching(/Nothing was undone|There (is|are)/)]);
  }

  /** Walks the journal back from the disk as it is, with nothing but the stored copies. */
  expectStatesReachable() {
    const tree = new Map(this.tree().map((entry) => [entry[0], entry]));
    for (const { seq, changes } of this.store.journal.records.toReversed()) {
      if (this.states.has(seq)) expect(sorted(tree.values())).toEqual(this.states.get(seq));
      for (const { path, before } of this.store.loadChanges(changes)) {
        const name = relative(this.world.project, path);
        const content =
          before?.kind === "folder" ? "/" : before && this.store.objects.get(before.hash).toString("latin1");
        if (!before) tree.delete(name);
        else
          tree.set(name, [
            name,
            (TYPES[before.kind] | before.mode).toString(8),
            before.kind === "link" ? `-> ${content}` : content,
          ]);
      }
    }
    expect(sorted(tree.values())).toEqual(this.states.get(0));
  }

  async take(action) {
    const [before, last] = [this.tree(), this.lastStep()];
    await this[action.type](action);
    // A call that changes nothing records what is owed.
    for (const agent of this.agents) expect((await agent.sh("true")).changed).toEqual([]);
    if (this.lastStep() > last) this.beforeStep.set(last + 1, before);
    if (action.type === "person") expect(this.lastStep()).toBe(last);
    else if (String(before) !== String(this.tree())) expect(this.lastStep()).toBeGreaterThan(last);
    this.states.set(this.store.journal.lastSeq, this.tree());
    this.expectStatesReachable();
  }
}

const hasSleep = (pid) => processesWith("sleep\u000060.5\0").some((sleeper) => descendantsOf(pid).includes(sleeper));

// With this seed one short run takes each kind of action. RUNS makes more runs, and longer ones.
const SEED = SEEDED.seed + 4;
const ACTIONS = process.env.RUNS ? 30 : 20;

test("every recorded state can be reached byte for byte, and `changed: []` is never false", async () => {
  const taken = new Set();
  const property = fc.asyncProperty(
    fc.array(anyAction, { minLength: ACTIONS, maxLength: ACTIONS }),
    async (actions) => {
      const model = new Model();
      await model.open();
      model.states.set(0, model.tree());
      for (const action of actions) await model.take(action);
      for (const { type, isKilled } of actions) taken.add(isKilled ? "killed undo" : type);
      await Promise.all(model.agents.map(({ client }) => client.close()));
    },
  );
  await fc.assert(property, { seed: SEED, numRuns: Number(process.env.RUNS ?? 1), endOnFailure: true });
  expect(taken.size).toBe(8);
}, 900_000);
