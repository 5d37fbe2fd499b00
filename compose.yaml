# Copy .env.example to .env first. docs/compose.md has the rest.
services:
  paddock:
    image: ${PADDOCK_IMAGE:-paddock:local}
    build:
      context: .
      target: ${PADDOCK_TARGET:-full}
    restart: unless-stopped
    depends_on:
      workspace:
        condition: service_completed_successfully
    env_file: .env
    environment:
      # Only the host's loopback and the tunnel can connect, and each is a proxy of yours.
      PADDOCK_FORWARDED_ALLOW_IPS: ${PADDOCK_FORWARDED_ALLOW_IPS:-${LOCAL_SHELL_MCP_FORWARDED_ALLOW_IPS:-*}}
      # The sidecar needs this. Paddock does not.
      CLOUDFLARE_TUNNEL_TOKEN: ""
    # Docker's default seccomp profile denies user namespaces, so the sandbox is Landlock. These are its gaps, which
    # docs/platforms.md explains. compose.bubblewrap.yaml has none.
    command:
      - paddock
      - serve
      - --root=/workspace
      - --host=0.0.0.0
      # Landlock cannot give the sandbox a /tmp of its own, so it gets the container's.
      - --writable-root=/tmp
      - -c
      - sandbox.accept_gaps=[protected_paths,file_metadata,shared_loopback,shared_memory,signals]
    ports:
      - 127.0.0.1:8765:8765
    volumes:
      - ./workspaces/default:/workspace
      - credentials:/persist/credentials
      - state:/persist/paddock
      - home:/persist/home
    security_opt:
      - no-new-privileges:true
    healthcheck:
      test: [CMD, curl, -fsS, --noproxy, "*", "http://127.0.0.1:8765/readyz"]
      interval: 30s
      timeout: 10s
      start_period: 20s

  # Docker makes a missing workspace as root's. This hands it to the image's user, so that Paddock never runs as root.
  workspace:
    image: busybox:stable
    network_mode: none
    command: [sh, -c, '[ "$$(stat -c %u /workspace)" != 0 ] || chown 1000:1000 /workspace']
    volumes:
      - ./workspaces/default:/workspace

  cloudflared:
    image: cloudflare/cloudflared:latest
    profiles: [tunnel]
    restart: unless-stopped
    command: tunnel --no-autoupdate run
    environment:
      TUNNEL_TOKEN: ${CLOUDFLARE_TUNNEL_TOKEN:-}
    depends_on:
      paddock:
        condition: service_healthy

volumes:
  credentials:
  state:
  home:
