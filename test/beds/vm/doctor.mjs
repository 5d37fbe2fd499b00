// An ordinary user on a stock Debian has a systemd user manager and a working sandbox.
export const user = "tester";
export const minutes = 10;
export const script = `
uname -srm
systemd-run --user --scope --quiet cat /proc/self/cgroup | grep user@1000.service
mkdir ~/project && cd ~/project
node /bed/paddock/dist/paddock.js doctor | tee ~/report
grep -q bubblewrap ~/report
`;
