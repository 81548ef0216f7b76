# Runs the agents' tests against the latest release of each CLI, so that a change there is seen before a user meets it.
name: Latest CLIs
on:
  schedule:
    - cron: "23 5 * * *"
  workflow_dispatch:
permissions:
  contents: read
jobs:
  conformance:
    runs-on: ubuntu-24.04
    timeout-minutes: 20
    strategy:
      fail-fast: false
      matrix:
        cli: [claude, codex, gemini, grok, opencode]
    env:
      CLI: ${{ matrix.cli }}
      # The new lockfile makes dist/ stale.
      BATON_CLI: ${{ github.workspace }}/src/cli/main.ts
    steps:
      - uses: actions/checkout@de0fac2e4500dabe0009e67214ff5f5447ce83dd # v6.0.2
        with:
          persist-credentials: false
      - uses: actions/setup-node@48b55a011bda9f5d6aeb4c2d9c7362e8dae4041e # v6.4.0
        with:
          node-version: 24
      - name: Install bubblewrap
        run: |
          sudo apt-get update && sudo apt-get install --yes bubblewrap
          sudo sysctl -w kernel.apparmor_restrict_unprivileged_userns=0
      - run: npm ci --ignore-scripts --loglevel=error
      - name: Make the latest release the tested one, for this job only
        run: npm run lock-clis -- "$CLI@latest"
      - run: bash .ci/install-clis
      # Some tests name a CLI by its title.
      - name: Run the tests of that CLI
        run: npm test -- test/agents test/desk/stage.test.ts --testNamePattern "$CLI|${CLI^}|${CLI/opencode/OpenCode}"
