#!/bin/sh
# Installs the image's packages: `slim`, or what `full` adds to it.
set -eu

SLIM="bubblewrap util-linux tini ca-certificates bash curl wget git gh openssh-client gnupg jq ripgrep less file procps
  tree zip unzip xz-utils patch make python3 python3-pip python3-venv"
FULL="build-essential cmake gdb pkg-config python3-dev golang-go cargo rustc default-jdk-headless maven ruby php-cli perl
  lua5.4 r-base-core sqlite3 chromium chromium-headless-shell fonts-liberation pandoc poppler-utils imagemagick libreoffice-writer-nogui
  libreoffice-calc-nogui libreoffice-impress-nogui tmux clang lldb ninja-build autoconf automake pipx tesseract-ocr
  tesseract-ocr-eng"
FULL_FROM_NPM="yarn@1 pnpm@10 typescript@7"

case "${1:-}" in
slim) packages=$SLIM ;;
full) packages=$FULL ;;
*) echo "usage: setup.sh slim|full" >&2 && exit 2 ;;
esac

export DEBIAN_FRONTEND=noninteractive
apt-get update -qq
# shellcheck disable=SC2086
apt-get install -y -qq --no-install-recommends $packages
rm -rf /var/lib/apt/lists/*

if [ "$1" = full ]; then
  # Node's image may have a yarn already, which npm replaces only when forced.
  # shellcheck disable=SC2086
  npm install --global --force --ignore-scripts --no-audit --no-fund $FULL_FROM_NPM
  npm cache clean --force
  # Debian 12 links lldb's Python module to a folder that lacks it, so lldb starts with a traceback.
  ln -sfn /usr/lib/llvm-*/lib/python3.*/dist-packages/lldb /usr/lib/python3/dist-packages/lldb
  # Docker's seccomp profile refuses to turn address randomisation off, and lldb would then launch nothing.
  echo "settings set target.disable-aslr false" >/home/agent/.lldbinit
fi

if ! id agent >/dev/null 2>&1; then
  # Node's image has a user with this number.
  if id node >/dev/null 2>&1; then userdel -r node; fi
  useradd --uid 1000 --create-home --shell /bin/bash agent
fi
mkdir -p /workspace /persist/credentials /persist/paddock /persist/home
chown -R agent: /workspace /persist
# Paddock keeps its private files here when it can, so that Landlock can open all of /tmp.
install -d -o agent -g agent -m 700 /run/paddock-1000
ln -sf /opt/paddock/dist/paddock.js /usr/local/bin/paddock
