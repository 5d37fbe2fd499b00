// The tests of the limits, where systemd delegates a cgroup to an ordinary user.
export const user = "tester";
export const minutes = 25;
export const script = `
uname -srm
PADDOCK_TEST_CGROUP=1 NO_COLOR=1 npx vitest run test/sandbox/limits --testTimeout=600000 -t "breaks a limit|have the limits" | tee ~/report
grep -q "3 passed" ~/report
# A sandbox leaves no scope behind.
sleep 5
systemctl --user list-units --type=scope --all --no-legend >~/scopes
grep -q init.scope ~/scopes
if grep Paddock ~/scopes; then exit 1; fi
`;
