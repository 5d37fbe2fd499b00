// The behaviour suite and the tests of native code, on another processor. The whole suite would take hours there.
// PADDOCK_BED_TESTS replaces the list with other arguments for vitest, as a shell reads them.
const TESTS = [
  "test/backends/behaviour.test.ts",
  "test/backends/landlock.test.ts",
  "test/policy/seccomp.test.ts",
  "test/sandbox/live-mounts.test.ts",
  "test/sandbox/mount-namespaces.test.ts",
  "test/sandbox/system-calls.test.ts",
];

export const architectures = ["arm64"];
export const user = "tester";
export const minutes = 90;
export const script = `
uname -srm
id
bwrap --version
node -p '"Node " + process.version + " for " + process.arch'
node node_modules/vitest/vitest.mjs run --reporter=verbose --maxWorkers=1 --no-isolate \\
  ${process.env.PADDOCK_BED_TESTS ?? TESTS.join(" ")}
`;
