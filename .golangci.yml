version: "2"
linters:
  default: standard
  enable:
    - bodyclose
    - copyloopvar
    - depguard
    - errorlint
    - gocritic
    - intrange
    - misspell
    - modernize
    - nilerr
    - nolintlint
    - revive
    - unconvert
    - unparam
    - usestdlibvars
  settings:
    # Imports run one way; docs/architecture.md has the picture. Each rule lists what its packages may import of this module.
    depguard:
      rules:
        internal:
          files: ["${config-path}/internal/**"]
          list-mode: lax
          allow: [agy-auto/internal]
          deny: &module [{pkg: agy-auto, desc: "see the direction of imports in docs/architecture.md"}]
        jail:
          files: ["${config-path}/sandbox/jail/**"]
          list-mode: lax
          allow: [agy-auto/internal, agy-auto/sandbox/jail]
          deny: *module
        sandbox:
          files: ["${config-path}/sandbox/**", "!$test"]
          list-mode: lax
          allow: [agy-auto/internal, agy-auto/sandbox]
          deny: *module
        gate:
          files: ["${config-path}/gate/**", "!$test"]
          list-mode: lax
          allow: [agy-auto/internal, agy-auto/sandbox, agy-auto/gate]
          deny: *module
        activate:
          files: ["${config-path}/activate/**", "!$test"]
          list-mode: lax
          allow: [agy-auto/internal, agy-auto/sandbox, agy-auto/gate, agy-auto/activate, agy-auto/conformance/result]
          deny: *module
        fakeagy:
          files: ["${config-path}/fakeagy/**"]
          list-mode: lax
          allow: [agy-auto/internal, agy-auto/fakeagy]
          deny: *module
        suite:
          files: ["${config-path}/conformance/**", "${config-path}/cmd/agy-conform/**"]
          list-mode: lax
          # sandbox/registry is the one table of which URLs are packages, by which the e2e tier's relay goes too.
          allow: [agy-auto/internal, agy-auto/sandbox/jail, agy-auto/sandbox/registry, agy-auto/fakeagy, agy-auto/conformance]
          deny: *module
    nolintlint:
      require-explanation: true
      require-specific: true
  exclusions:
    presets:
      - std-error-handling
formatters:
  enable:
    - gofumpt
  settings:
    gofumpt:
      module-path: agy-auto
issues:
  max-issues-per-linter: 0
  max-same-issues: 0
