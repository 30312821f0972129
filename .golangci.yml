version: "2"

run:
  build-tags: [e2e, conformance, assistants, release]

linters:
  default: standard
  enable:
    - bidichk
    - bodyclose
    - copyloopvar
    - depguard
    - durationcheck
    - errname
    - errorlint
    - gocheckcompilerdirectives
    - gocognit
    - gocritic
    - gosec
    - intrange
    - misspell
    - modernize
    - nilerr
    - nilnesserr
    - noctx
    - nolintlint
    - revive
    - unconvert
    - unparam
    - usestdlibvars
    - wastedassign
  settings:
    depguard:
      # Imports run one way, in the order of the first rules. docs/architecture.md draws it.
      rules:
        below-cli:
          files: ["**/mcpserver/**", "**/controllers/**", "**/internal/{operator,access,notify,resource,source,diagnose,report,redact,kube,base}/**", "!$test"]
          deny: [{pkg: github.com/mcpres/mcpres/internal/cli, desc: imports run one way}]
        below-operator:
          files: ["**/mcpserver/**", "**/controllers/**", "**/internal/{access,notify,resource,source,diagnose,report,redact,kube,base}/**", "!$test"]
          deny: [{pkg: github.com/mcpres/mcpres/internal/operator, desc: imports run one way}]
        below-mcpserver:
          files: ["**/controllers/**", "**/internal/{access,notify,resource,source,diagnose,report,redact,kube,base}/**", "!$test"]
          deny: [{pkg: github.com/mcpres/mcpres/mcpserver, desc: imports run one way}]
        below-controllers:
          files: ["**/internal/{access,notify,resource,source,diagnose,report,redact,kube,base}/**", "!$test"]
          deny: [{pkg: github.com/mcpres/mcpres/controllers, desc: imports run one way}]
        below-access:
          files: ["**/internal/{notify,resource,source,diagnose,report,redact,kube,base}/**", "!$test"]
          deny: [{pkg: github.com/mcpres/mcpres/internal/access, desc: imports run one way}]
        below-notify:
          files: ["**/internal/{resource,source,diagnose,report,redact,kube,base}/**", "!$test"]
          deny: [{pkg: github.com/mcpres/mcpres/internal/notify, desc: imports run one way}]
        below-resource:
          files: ["**/internal/{source,diagnose,report,redact,kube,base}/**", "!$test"]
          deny: [{pkg: github.com/mcpres/mcpres/internal/resource, desc: imports run one way}]
        below-source:
          files: ["**/internal/{diagnose,report,redact,kube,base}/**", "!$test"]
          deny: [{pkg: github.com/mcpres/mcpres/internal/source, desc: imports run one way}]
        below-diagnose:
          files: ["**/internal/{report,redact,kube,base}/**", "!$test"]
          deny: [{pkg: github.com/mcpres/mcpres/internal/diagnose, desc: imports run one way}]
        below-report:
          files: ["**/internal/{redact,kube,base}/**", "!$test"]
          deny: [{pkg: github.com/mcpres/mcpres/internal/report, desc: imports run one way}]
        below-redact:
          files: ["**/internal/{kube,base}/**", "!$test"]
          deny: [{pkg: github.com/mcpres/mcpres/internal/redact, desc: imports run one way}]
        below-kube:
          files: ["**/internal/base/**", "!$test"]
          deny: [{pkg: github.com/mcpres/mcpres/internal/kube, desc: imports run one way}]
        api:
          files: ["**/api/v1alpha1/*.go", "!$test"]
          list-mode: strict
          allow: [$gostd, k8s.io/apimachinery]
        resource:
          files: ["**/internal/resource/**", "!$test"]
          deny:
            - {pkg: k8s.io/client-go, desc: the registry has no Kubernetes client}
            - {pkg: sigs.k8s.io/controller-runtime, desc: the registry has no Kubernetes client}
        pure:
          files: ["**/internal/report/**", "**/internal/diagnose/*.go", "**/internal/diagnose/logdigest/**", "**/internal/diagnose/history/diff/**", "!$test"]
          deny:
            - {pkg: k8s.io/client-go, desc: these have no Kubernetes client}
            - {pkg: sigs.k8s.io/controller-runtime, desc: these have no Kubernetes client}
            - {pkg: github.com/mcpres/mcpres/internal/kube/kubewatch, desc: these have no Kubernetes client}
        mcp-go:
          files: [$all, "!**/mcpserver/**", "!**/internal/cli/**", "!**/internal/report/toolset/**", "!**/hack/bench/**"]
          deny:
            - pkg: github.com/mark3labs/mcp-go
              desc: the protocol stays in mcpserver and the CLI, and tests use an independent client
        product:
          files: ["**/controllers/**", "**/mcpserver/**", "**/cmd/**", "**/internal/**", "!**/internal/testing/**", "!**/test/internal/**", "!$test"]
          deny:
            - pkg: github.com/mcpres/mcpres/internal/testing
              desc: it is for the demo, the tests and the benchmark
    gocognit:
      min-complexity: 30
    gosec:
      excludes:
        - G104 # errcheck's job
        - G115 # flags every conversion between integer types
        - G304 # files named by flags are opened on purpose
    misspell:
      ignore-rules: [mosquitto] # the MQTT broker
    nolintlint:
      require-explanation: true
      require-specific: true
  exclusions:
    presets: [std-error-handling]
    rules:
      - path: _test\.go$
        linters: [bodyclose, errcheck, gocognit, gosec, noctx, unparam]
      # gosec's taint analysis does not find the same in every run, so a directive may be needed only in some.
      - text: is unused for linter "gosec"
        linters: [nolintlint]
      # Development tools run other programs, and write files for their own user.
      - path: ^(hack|test|internal/testing)/
        linters: [gosec]

formatters:
  enable: [gofmt, goimports]
  settings:
    goimports:
      local-prefixes: [github.com/mcpres/mcpres]

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
