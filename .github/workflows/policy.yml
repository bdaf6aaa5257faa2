name: policy

on:
  pull_request:
    types: [opened, synchronize, reopened, labeled, unlabeled]
    paths:
      - examples/**
      - gate/policy/**
      - gate/rules/**
      - action.yml
      - .github/policy-action.sh
      - .github/workflows/policy.yml
  push:
    branches: [main]
    paths:
      - examples/**
      - gate/policy/**
      - gate/rules/**
  workflow_dispatch:

permissions:
  contents: read

concurrency:
  group: policy-${{ github.ref }}
  cancel-in-progress: true

jobs:
  policy:
    runs-on: ubuntu-24.04
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v6
        with:
          fetch-depth: 0
          persist-credentials: false
      - uses: ./
        with:
          policy: examples/policy.toml
          scenarios: examples/scenarios
          calls: examples/calls.jsonl
          classifier: ollama
          allow-loosening: ${{ github.event.action != 'synchronize' && contains(github.event.pull_request.labels.*.name, 'loosens-policy') }}
      - uses: actions/upload-artifact@v7
        if: ${{ !cancelled() }}
        with:
          name: policy-reports
          path: agy-conform-reports
