# For the repository that holds managed.toml, as .github/workflows/policy.yml.
name: policy
on:
  pull_request:
    types: [opened, synchronize, reopened, labeled, unlabeled]
permissions:
  contents: read
jobs:
  policy:
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v6
        with: {submodules: true}
      - uses: ./third_party/agy-auto
        with:
          managed: managed.toml
          scenarios: scenarios
          # The label accepts what was there when it was put on: after a further push, put it on again.
          allow-loosening: ${{ github.event.action != 'synchronize' && contains(github.event.pull_request.labels.*.name, 'loosens-policy') }}
          bundle: true
      - uses: actions/upload-artifact@v7
        if: ${{ !cancelled() }}
        with: {name: policy, path: agy-conform-reports}
