#!/bin/bash
# Runs in the VM at boot: runs the check, and tells the host its output and status. The VM powers off when this ends.
ports=/dev/virtio-ports
until [ -e $ports/output ] && [ -e $ports/status ]; do sleep 0.2; done

# A login through PAM gives the user a session and a systemd user manager, as SSH would.
runuser --login "$(cat /bed/user)" --command 'cd /bed/paddock && LANG=C.UTF-8 bash -euo pipefail /bed/check.sh' \
  </dev/null > >(cat >$ports/output) 2>&1
echo $? >$ports/status

# The last of the output may still be on its way.
sleep 2
