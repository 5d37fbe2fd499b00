# Forwards your SSH agent on Linux. A command gets it only after an approval.
services:
  paddock:
    environment:
      SSH_AUTH_SOCK: /run/ssh-agent.sock
    volumes:
      - ${SSH_AUTH_SOCK:?no SSH agent is running}:/run/ssh-agent.sock
