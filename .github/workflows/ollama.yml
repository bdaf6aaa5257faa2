name: ollama

on:
  workflow_dispatch:
    inputs:
      model:
        description: The Ollama model to test and measure
        default: smollm2:135m
  schedule:
    - cron: "17 4 * * 1"
  pull_request:
    paths:
      - gate/classifier/**
      - conformance/backend/**
      - conformance/ollama/**
      - conformance/scripts/classifier/**
      - .github/workflows/ollama.yml

permissions:
  contents: read

jobs:
  container:
    runs-on: ubuntu-latest
    timeout-minutes: 60
    env:
      DOCKER_HOST: unix:///var/run/docker.sock
      MODEL: ${{ inputs.model || 'smollm2:135m' }}
    steps:
      - uses: actions/checkout@v6
        with:
          persist-credentials: false
      - uses: actions/setup-go@v6
        with:
          go-version: "1.26.x"
          check-latest: true
      - name: Let the suite's jail use user namespaces
        run: sudo sysctl -w kernel.apparmor_restrict_unprivileged_userns=0
      - name: Start and remove a real container
        # The test would skip itself if no engine answered.
        run: docker info && go test ./conformance/ollama -run TestRealEngine -v
      - name: Run the classifier scenarios on a real model
        run: go run ./cmd/agy-conform run classifier --classifier ollama --model "$MODEL" --markdown "$GITHUB_STEP_SUMMARY"
      - name: No container is left
        if: always()
        run: test -z "$(docker ps --all --quiet --filter name=agy-conform-)"
