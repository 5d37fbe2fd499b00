name: audit
on:
  push:
    branches: [main]
  pull_request:
  # An advisory can appear while nothing here changes.
  schedule:
    - cron: "17 5 * * 1"
permissions:
  contents: read

jobs:
  audit:
    runs-on: ubuntu-latest
    timeout-minutes: 10
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-node@v4
        with:
          node-version: 24
      - name: Any advisory for a library that ships
        run: npm audit --omit=dev
      - name: Serious advisories for the tools that build and test
        run: npm audit --audit-level=high
