name: test
on:
  push:
    branches: [main]
  pull_request:
permissions:
  contents: read

jobs:
  suite:
    strategy:
      fail-fast: false
      matrix:
        os: [ubuntu-latest, ubuntu-24.04-arm, macos-latest, windows-latest]
        node: [20, 24]
    runs-on: ${{ matrix.os }}
    timeout-minutes: 40
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-node@v4
        with:
          node-version: ${{ matrix.node }}
      - name: Linux, the whole suite
        if: runner.os == 'Linux'
        run: |
          sudo apt-get update -qq
          sudo apt-get install -y bubblewrap gdb nginx
          # A throwaway runner. On your own machine, follow `paddock doctor`, which gives bwrap alone a profile.
          sudo sysctl kernel.apparmor_restrict_unprivileged_userns=0
          bash .ci/run
      - name: Linux, longer random runs, with the bundle loaded by Node alone
        if: runner.os == 'Linux'
        env:
          PADDOCK_TEST_PRELOAD: ""
        run: |
          PADDOCK_MODEL_ROUNDS=3 FUZZ_RUNS=2000 npm test -- protections-model test/fuzz
          RUNS=2 npm test -- history/model
          RUNS=120 npm test -- history/interrupted
          RUNS=25 npm test -- policy/kernel
      - name: Linux, the limits under a cgroup
        if: runner.os == 'Linux'
        run: |
          sudo loginctl enable-linger "$USER"
          sudo systemctl start "user@$(id -u).service"
          XDG_RUNTIME_DIR="/run/user/$(id -u)" PADDOCK_TEST_CGROUP=1 npm test -- test/sandbox/limits
      - name: Linux, the real agents
        if: matrix.os == 'ubuntu-latest' && matrix.node == 24
        run: npm run test:agents
      - name: macOS, on Seatbelt
        if: runner.os == 'macOS'
        run: |
          npm test -- test/backends/behaviour test/backends/none test/fuzz
          node dist/paddock.js doctor
      - name: Windows, with no sandbox
        if: runner.os == 'Windows'
        run: npm test -- test/backends/none test/fuzz
      - name: Windows, the checks that `npm run test:wine` runs under Wine
        if: runner.os == 'Windows'
        run: npm test
        env:
          PADDOCK_SUITE: windows
      - name: Windows, prepared for MXC
        if: runner.os == 'Windows' && matrix.node == 24
        shell: bash
        run: |
          npm install --prefix node_modules/.mxc --no-save --no-audit --no-fund @microsoft/mxc-sdk@1
          for step in prepare-system-drive prepare-null-device; do
            node_modules/.mxc/node_modules/@microsoft/mxc-sdk/bin/x64/wxc-host-prep.exe "$step"
          done
      - name: MXC
        if: runner.os != 'macOS' && matrix.node == 24
        run: npm run test:mxc

  install:
    runs-on: ubuntu-latest
    timeout-minutes: 25
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-node@v4
        with:
          node-version: 24
      - run: |
          sudo apt-get update -qq
          sudo apt-get install -y bubblewrap
          sudo sysctl kernel.apparmor_restrict_unprivileged_userns=0
      - run: npm run test:install

  flake:
    runs-on: ubuntu-latest
    timeout-minutes: 25
    steps:
      - uses: actions/checkout@v4
      - uses: cachix/install-nix-action@v31
      - run: sudo sysctl kernel.apparmor_restrict_unprivileged_userns=0
      - run: nix build --print-build-logs
      - run: nix run . -- doctor
      - run: nix develop --command bwrap --version
