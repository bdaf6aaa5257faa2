name: release

on:
  push:
    tags: ["v*"]

permissions:
  contents: read

jobs:
  release:
    runs-on: ubuntu-24.04
    permissions:
      contents: write
    steps:
      - uses: actions/checkout@v6
        with:
          fetch-depth: 0
          persist-credentials: false
      - uses: actions/setup-go@v6
        with:
          go-version: "1.26.x"
          check-latest: true
          cache: false # a release is built from source alone
      - name: Allow the user namespaces that the jail needs
        run: sudo sysctl -w kernel.apparmor_restrict_unprivileged_userns=0
      - run: go test ./...
      - uses: anchore/sbom-action/download-syft@v0
      - uses: goreleaser/goreleaser-action@v7
        with:
          version: "~> v2"
          args: release --clean
        env:
          GITHUB_TOKEN: ${{ secrets.GITHUB_TOKEN }}
      - name: Run the suite from the archive, outside the checkout
        run: |
          tar -xzf dist/agy-auto_*_linux_amd64.tar.gz -C "$RUNNER_TEMP"
          cd "$RUNNER_TEMP"
          ./agy-conform run
