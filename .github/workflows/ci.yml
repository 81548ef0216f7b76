name: CI
on:
  push: { branches: [main] }
  pull_request:
permissions:
  contents: read
jobs:
  check:
    runs-on: ubuntu-24.04
    timeout-minutes: 20
    strategy:
      fail-fast: false
      matrix:
        part: [checks, engine, agents, cli, ecosystems, workflows, e2e 1/3, e2e 2/3, e2e 3/3]
    steps:
      - uses: actions/checkout@de0fac2e4500dabe0009e67214ff5f5447ce83dd # v6.0.2
        with:
          persist-credentials: false
      - uses: actions/setup-node@48b55a011bda9f5d6aeb4c2d9c7362e8dae4041e # v6.4.0
        with:
          node-version: 24
      - name: Install micromamba, with the conda of the runner's image
        if: matrix.part == 'ecosystems' || matrix.part == 'workflows'
        run: |
          conda create --yes --quiet --prefix "$RUNNER_TEMP/mamba" --override-channels --channel conda-forge micromamba
          sudo ln -s "$RUNNER_TEMP/mamba/bin/micromamba" /usr/local/bin/micromamba
      - name: Install bubblewrap
        if: matrix.part != 'checks'
        run: |
          sudo apt-get update && sudo apt-get install --yes bubblewrap
          sudo sysctl -w kernel.apparmor_restrict_unprivileged_userns=0
      - name: Run the part
        env:
          PART: ${{ matrix.part }}
        run: |
          read -ra part <<<"$PART"
          bash .ci/run "${part[@]}"
