session:
  grants:
    write: [.git, tools/.git]
    credentials: [acme]
sandbox:
  filesystem:
    deny: [.env, $SERVICES]
    read_only: [.mcp.json, .envrc, .vscode, .gitmodules]
    read_write: [~/.cache/sandbox]
  environment:
    set: { XDG_CACHE_HOME: $HOME/.cache/sandbox }
credentials:
  acme: { env: ACME_TOKEN, hosts: ["127.0.0.2:$API_PORT"] }
