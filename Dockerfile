# `--target slim` has shell tools, git, gh, ssh, Python and Node. The default adds compilers, Chromium and document tools.
FROM node:24-bookworm-slim AS build
WORKDIR /build
COPY package.json package-lock.json LICENSE ./
RUN npm ci --ignore-scripts --no-audit --no-fund
COPY tsconfig.json ./
COPY scripts scripts
COPY src src
RUN node scripts/setup.mjs --build-only && npm prune --omit=dev --ignore-scripts --no-audit --no-fund

FROM node:24-bookworm-slim AS base
COPY docker/setup.sh /usr/local/share/paddock/setup.sh
RUN sh /usr/local/share/paddock/setup.sh slim
ENV LANG=C.UTF-8 HOME=/home/agent PADDOCK_CREDENTIALS=/persist/credentials PADDOCK_HOME=/persist/paddock
EXPOSE 8765
HEALTHCHECK --interval=30s --timeout=10s --start-period=20s CMD ["curl", "-fsS", "--noproxy", "*", "http://127.0.0.1:8765/readyz"]
ENTRYPOINT ["tini", "--", "/opt/paddock/entrypoint.sh"]
CMD ["paddock", "serve", "--root", "/workspace", "--host", "0.0.0.0"]
WORKDIR /workspace

FROM scratch AS paddock
COPY --from=build /build/package.json /build/LICENSE /opt/paddock/
COPY --from=build /build/dist /opt/paddock/dist
COPY --from=build /build/node_modules /opt/paddock/node_modules
COPY docker/entrypoint.sh /opt/paddock/

FROM base AS slim
COPY --from=paddock / /
USER agent

FROM base AS full
RUN sh /usr/local/share/paddock/setup.sh full
# pipx and LibreOffice do not start without a folder to write, and the sandbox cannot write the home folder.
ENV PIPX_HOME=/tmp/pipx PIPX_BIN_DIR=/tmp/pipx/bin UserInstallation=file:///tmp/libreoffice
COPY --from=paddock / /
USER agent
