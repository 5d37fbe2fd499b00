name: image
on:
  push:
    branches: [main]
  pull_request:
permissions:
  contents: read

jobs:
  image:
    runs-on: ubuntu-latest
    timeout-minutes: 45
    permissions:
      contents: read
      packages: write
    strategy:
      matrix:
        include:
          - { target: full, tag: latest }
          - { target: slim, tag: slim }
    env:
      PADDOCK_TARGET: ${{ matrix.target }}
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-node@v4
        with:
          node-version: 24
      - run: npm ci --ignore-scripts
      - name: Build the image, and follow docs/compose.md
        run: |
          sudo sysctl kernel.apparmor_restrict_unprivileged_userns=0
          node --test-reporter=spec test/beds/compose/checks.mjs
      - name: Publish
        # IMAGE is a repository variable: the image's full name in GitHub's container registry, in lower case.
        if: github.event_name == 'push' && vars.IMAGE != ''
        env:
          TOKEN: ${{ secrets.GITHUB_TOKEN }}
          IMAGE: ${{ vars.IMAGE }}
          TAG: ${{ matrix.tag }}
        run: |
          image="$IMAGE:$TAG"
          echo "$TOKEN" | docker login "${image%%/*}" --username "$GITHUB_ACTOR" --password-stdin
          # The checks changed their own image for an upgrade. This one comes from the same cached layers.
          docker build --target "$PADDOCK_TARGET" --tag "$image" .
          docker push "$image"
