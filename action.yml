name: agy-conform
description: Test an agy-auto policy against the conformance suite, and list the verdicts that a change to it flips.
branding:
  icon: shield
  color: green

inputs:
  policy:
    description: The user's policy file to test. Give this, managed, or both.
  managed:
    description: The managed policy file to test.
  scenarios:
    description: Your own scenario files and folders, one on each line. They run beside the built-in suite.
  classifier:
    description: scripted, ollama (the runner's own, or else in a container) or a URL.
    default: scripted
  model:
    description: The model to ask, with a real classifier.
  expect:
    description: A file of known failures.
  shard:
    description: The part of the suite to run, as I/N.
  base:
    description: The commit to compare the policy with. Empty skips the comparison.
    default: ${{ github.event.pull_request.base.sha }}
  calls:
    description: Audit logs, folders of them, or other files of recorded calls to add to the comparison, one on each line.
  allow-loosening:
    description: If true, a loosened verdict is listed but does not fail the job.
    default: "false"
  bundle:
    description: If true, and the other steps pass, packs the tested build for `agy-auto install --bundle`.
    default: "false"
  reports:
    description: The folder for the reports of the suite and of the comparison, and for the bundle.
    default: agy-conform-reports

runs:
  using: composite
  steps:
    - uses: actions/setup-go@v6
      with:
        go-version: "1.26.x"
        check-latest: true
        cache: false

    - name: Build the gate and the suite
      id: build
      shell: bash
      working-directory: ${{ github.action_path }}
      env:
        CGO_ENABLED: "0"
      run: go build -trimpath -buildvcs=false -ldflags='-s -w' -o "$RUNNER_TEMP/agy-conform/" ./cmd/agy-auto ./cmd/agy-conform

    # Ubuntu keeps user namespaces from ordinary programs. A runner of your own is left as it is.
    - name: Allow the jail's user namespaces
      if: runner.os == 'Linux' && runner.environment == 'github-hosted'
      shell: bash
      run: sudo sysctl --ignore --write kernel.apparmor_restrict_unprivileged_userns=0

    - name: Run the suite
      shell: bash
      env:
        POLICY: ${{ inputs.policy }}
        MANAGED: ${{ inputs.managed }}
        SCENARIOS: ${{ inputs.scenarios }}
        CLASSIFIER: ${{ inputs.classifier }}
        MODEL: ${{ inputs.model }}
        EXPECT: ${{ inputs.expect }}
        SHARD: ${{ inputs.shard }}
        REPORTS: ${{ inputs.reports }}
      run: '"$GITHUB_ACTION_PATH/.github/policy-action.sh" run'

    - name: Compare the policy with its base
      if: ${{ !cancelled() && steps.build.outcome == 'success' && inputs.base != '' }}
      shell: bash
      env:
        POLICY: ${{ inputs.policy }}
        MANAGED: ${{ inputs.managed }}
        SCENARIOS: ${{ inputs.scenarios }}
        BASE: ${{ inputs.base }}
        CALLS: ${{ inputs.calls }}
        ALLOW_LOOSENING: ${{ inputs.allow-loosening }}
        REPORTS: ${{ inputs.reports }}
      run: '"$GITHUB_ACTION_PATH/.github/policy-action.sh" diff'

    - name: Pack the tested build
      if: inputs.bundle == 'true'
      shell: bash
      env:
        POLICY: ${{ inputs.policy }}
        MANAGED: ${{ inputs.managed }}
        REPORTS: ${{ inputs.reports }}
      run: '"$GITHUB_ACTION_PATH/.github/policy-action.sh" bundle'
