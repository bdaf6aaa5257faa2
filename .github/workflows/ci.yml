name: ci

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  test:
    strategy:
      fail-fast: false
      matrix:
        os: [ubuntu-24.04, macos-15]
    runs-on: ${{ matrix.os }}
    timeout-minutes: 45
    env:
      CGO_ENABLED: "0"
    steps:
      - uses: actions/checkout@v6
        with:
          persist-credentials: false
      - uses: actions/setup-go@v6
        with:
          go-version: "1.26.x"
          check-latest: true
      - name: Allow user namespaces, so that both Linux jails are tested
        if: runner.os == 'Linux'
        run: sudo sysctl -w kernel.apparmor_restrict_unprivileged_userns=0
      - run: .ci/lint
      - run: go test ./...
        env:
          # Where a jail must hold, a test that cannot get one fails instead of skipping.
          AGY_REQUIRE_JAIL: "1"
      - name: The suite under Seatbelt, an install, and commands in the gate's jail
        if: ${{ runner.os == 'macOS' && !cancelled() }}
        run: .ci/one-layer
      - name: The suite and the differential test on Google's engine
        if: runner.os == 'Linux'
        run: .ci/engine
      - name: Real toolchains, both Linux jails, and a short search for misses
        if: runner.os == 'Linux'
        run: .ci/deep
      - uses: mamba-org/setup-micromamba@v3
        if: runner.os == 'Linux'
        with:
          init-shell: none
      - name: Real projects, from a clone to a commit
        if: runner.os == 'Linux'
        run: .ci/e2e

  older-kernels:
    runs-on: ubuntu-24.04
    timeout-minutes: 90
    steps:
      - uses: actions/checkout@v6
        with:
          persist-credentials: false
      - uses: actions/setup-go@v6
        with:
          go-version: "1.26.x"
          check-latest: true
      - run: .ci/vm
