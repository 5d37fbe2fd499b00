# Forwards your SSH agent on Docker Desktop, which cannot mount the host's socket and offers one of its own instead.
services:
  paddock:
    environment:
      SSH_AUTH_SOCK: /run/ssh-agent.sock
    volumes:
      - /run/host-services/ssh-auth.sock:/run/ssh-agent.sock
    # That socket belongs to root and root's group.
    group_add: ["0"]
