#!/bin/sh
# Links the credentials volume into the home folder, where Paddock hides it from the sandbox, and runs the command.
set -eu

if [ ! -w /workspace ]; then
  echo "paddock: /workspace is not writable by user $(id -u). Run: sudo chown -R $(id -u) workspaces/default" >&2
  exit 125
fi

umask 077
mkdir -p "$HOME/.config"
for name in ssh gnupg gh git; do mkdir -p "$PADDOCK_CREDENTIALS/$name"; done
chmod 700 "$PADDOCK_CREDENTIALS" "$PADDOCK_HOME"
ln -sfn "$PADDOCK_CREDENTIALS/ssh" "$HOME/.ssh"
ln -sfn "$PADDOCK_CREDENTIALS/gnupg" "$HOME/.gnupg"
ln -sfn "$PADDOCK_CREDENTIALS/gh" "$HOME/.config/gh"
ln -sfn "$PADDOCK_CREDENTIALS/git/credentials" "$HOME/.git-credentials"
ln -sfn "$PADDOCK_CREDENTIALS/netrc" "$HOME/.netrc"
# Every git command reads this file, so it lives where the sandbox can see it. Tokens in it are hidden.
touch /persist/home/gitconfig
ln -sfn /persist/home/gitconfig "$HOME/.gitconfig"
umask 022
exec "$@"
