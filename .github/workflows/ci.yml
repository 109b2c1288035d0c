name: CI

on:
  push:
    branches: [main]
  pull_request:
  workflow_dispatch:

permissions:
  contents: read

concurrency:
  group: ${{ github.workflow }}-${{ github.ref }}
  cancel-in-progress: ${{ github.event_name == 'pull_request' }}

jobs:
  test:
    name: Tests and linters
    runs-on: ubuntu-24.04
    timeout-minutes: 60
    # The tests are written against Debian 12's compilers, solvers, lcov and Chromium, and Ubuntu's are other releases.
    container:
      image: rust:1.95-bookworm
      # Without an init nothing reaps orphans, and a killed process would seem to live on. Docker's seccomp profile
      # refuses to turn address randomisation off, which the tests of compiled mutants need. Chromium needs the memory.
      options: --init --security-opt seccomp=unconfined --shm-size=2g
    env:
      # The MNIST models were converted for these tests and have no public download, so a runner cannot have the data.
      MORPHGRID_TEST_DATA: none
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: mamba-org/setup-micromamba@v2
        with:
          init-shell: none
      - name: Prepare the container
        run: |
          rustup component add clippy rustfmt
          # The checkout belongs to the runner's user, and the container runs as root.
          git config --global --add safe.directory "$GITHUB_WORKSPACE"
          echo "::notice::The tests on MNIST and on Stryker's schema are skipped, as this runner lacks their data."
      - run: .ci/run
