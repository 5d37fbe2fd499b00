#!/bin/bash
# The first process of a VM that has no systemd: runs the check, and tells the host its output and status.
set -e
export PATH=/usr/local/bin:/usr/bin:/usr/sbin
mount -t proc proc /proc
mount -t sysfs sys /sys
mount -t devtmpfs dev /dev
mkdir /dev/pts /dev/shm
mount -t devpts -o gid=5,mode=620 devpts /dev/pts
mount -t tmpfs shm /dev/shm
# Systemd does this too, and the sandbox must cope with it.
mount --make-rshared /
ln -s /proc/self/fd /dev/fd
ln -s fd/0 /dev/stdin
ln -s fd/1 /dev/stdout
ln -s fd/2 /dev/stderr
busybox hostname bed
busybox ip link set lo up

port() {
  until name=$(grep -lx "$1" /sys/class/virtio-ports/*/name); do sleep 0.2; done
  echo "/dev/$(basename "$(dirname "$name")")"
}

user=$(cat /bed/user)
cd /bed/paddock
status=0
setsid setpriv --reuid="$user" --regid="$user" --init-groups --reset-env \
  env LANG=C.UTF-8 bash -euo pipefail /bed/check.sh </dev/null > >(cat >"$(port output)") 2>&1 || status=$?
echo $status >"$(port status)"

# The last of the output may still be on its way.
sleep 2
busybox poweroff -f -n
