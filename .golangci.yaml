version: "2"

run:
  build-tags: [versions, nodes]

formatters:
  enable: [gofumpt, gci]
  settings:
    gci:
      sections: [standard, default, localmodule]

linters:
  default: standard
  enable:
    - bodyclose
    - copyloopvar
    - depguard
    - durationcheck
    - errorlint
    - forbidigo
    - ginkgolinter
    - gochecknoglobals
    - gochecknoinits
    - gocognit
    - gocritic
    - misspell
    - modernize
    - nilerr
    - nolintlint
    - revive
    - unconvert
    - unparam
    - usetesting
  settings:
    gocognit:
      min-complexity: 25
    errcheck:
      # Printing has nowhere to report to, and these clean-ups follow the error that matters.
      exclude-functions:
        - fmt.Fprint
        - fmt.Fprintf
        - fmt.Fprintln
        - os.Remove
        - os.RemoveAll
        - (*os.File).Close
        - (*os.Root).Close
        - (*io.PipeReader).Close
        - (*io.PipeWriter).Close
        - (*golang.org/x/crypto/ssh.Session).Close
        - (net.Conn).Close
        - (net.Listener).Close
        - (io.Closer).Close
        - (io.ReadCloser).Close
        - (io.WriteCloser).Close
    forbidigo:
      forbid:
        - pattern: ^(os\.(Exit|Getenv|LookupEnv|Stdout|Stderr|Executable)|fmt\.Print.*|log\.(Fatal|Print).*)$
          msg: only the command reads the environment, prints or exits
    revive:
      enable-default-rules: true
      rules:
        - name: dot-imports
          arguments:
            - allowedPackages: [github.com/onsi/ginkgo/v2, github.com/onsi/gomega, github.com/onsi/gomega/gstruct]
    # Imports point down the list in docs/architecture.md. Each rule denies a layer those above it, but for a few leaves.
    depguard:
      rules:
        suites:
          files: ["${base-path}/suites/**", "!$test"]
          list-mode: lax
          deny:
            - {pkg: github.com/gauntlet-e2e/gauntlet/internal/cli}
        workflow:
          files: ["${base-path}/internal/workflow/**", "!$test"]
          list-mode: lax
          deny:
            - {pkg: github.com/gauntlet-e2e/gauntlet/internal/cli}
            - {pkg: github.com/gauntlet-e2e/gauntlet/suites}
        execute:
          files: ["${base-path}/internal/execute/**", "!$test"]
          list-mode: lax
          deny:
            - {pkg: github.com/gauntlet-e2e/gauntlet/internal/cli}
            - {pkg: github.com/gauntlet-e2e/gauntlet/suites}
            - {pkg: github.com/gauntlet-e2e/gauntlet/internal/workflow}
        runner:
          files: ["${base-path}/framework/runner/**", "!$test"]
          list-mode: lax
          allow:
            - github.com/gauntlet-e2e/gauntlet/internal/execute/ledger
          deny:
            - {pkg: github.com/gauntlet-e2e/gauntlet/internal/cli}
            - {pkg: github.com/gauntlet-e2e/gauntlet/suites}
            - {pkg: github.com/gauntlet-e2e/gauntlet/internal/workflow}
            - {pkg: github.com/gauntlet-e2e/gauntlet/internal/execute}
        input:
          files: ["${base-path}/internal/input/**", "${base-path}/scenarios/**", "!$test"]
          list-mode: lax
          deny:
            - {pkg: github.com/gauntlet-e2e/gauntlet/internal/cli}
            - {pkg: github.com/gauntlet-e2e/gauntlet/suites}
            - {pkg: github.com/gauntlet-e2e/gauntlet/internal/workflow}
            - {pkg: github.com/gauntlet-e2e/gauntlet/internal/execute}
            - {pkg: github.com/gauntlet-e2e/gauntlet/framework/runner}
        planner:
          files: ["${base-path}/internal/planner/**", "!$test"]
          list-mode: lax
          allow:
            - github.com/gauntlet-e2e/gauntlet/internal/input/chart
          deny:
            - {pkg: github.com/gauntlet-e2e/gauntlet/internal/cli}
            - {pkg: github.com/gauntlet-e2e/gauntlet/suites}
            - {pkg: github.com/gauntlet-e2e/gauntlet/internal/workflow}
            - {pkg: github.com/gauntlet-e2e/gauntlet/internal/execute}
            - {pkg: github.com/gauntlet-e2e/gauntlet/framework/runner}
            - {pkg: github.com/gauntlet-e2e/gauntlet/internal/input}
            - {pkg: github.com/gauntlet-e2e/gauntlet/scenarios}
        provider:
          files: ["${base-path}/internal/provider/**", "${base-path}/framework/cluster/local/**", "!$test"]
          list-mode: lax
          allow:
            - github.com/gauntlet-e2e/gauntlet/internal/input/setup
          deny:
            - {pkg: github.com/gauntlet-e2e/gauntlet/internal/cli}
            - {pkg: github.com/gauntlet-e2e/gauntlet/suites}
            - {pkg: github.com/gauntlet-e2e/gauntlet/internal/workflow}
            - {pkg: github.com/gauntlet-e2e/gauntlet/internal/execute}
            - {pkg: github.com/gauntlet-e2e/gauntlet/framework/runner}
            - {pkg: github.com/gauntlet-e2e/gauntlet/internal/input}
            - {pkg: github.com/gauntlet-e2e/gauntlet/scenarios}
            - {pkg: github.com/gauntlet-e2e/gauntlet/internal/planner}
        prove:
          files: ["${base-path}/internal/prove/**", "!$test"]
          list-mode: lax
          deny:
            - {pkg: github.com/gauntlet-e2e/gauntlet/internal/cli}
            - {pkg: github.com/gauntlet-e2e/gauntlet/suites}
            - {pkg: github.com/gauntlet-e2e/gauntlet/internal/workflow}
            - {pkg: github.com/gauntlet-e2e/gauntlet/internal/execute}
            - {pkg: github.com/gauntlet-e2e/gauntlet/framework/runner}
            - {pkg: github.com/gauntlet-e2e/gauntlet/internal/input}
            - {pkg: github.com/gauntlet-e2e/gauntlet/scenarios}
            - {pkg: github.com/gauntlet-e2e/gauntlet/internal/planner}
            - {pkg: github.com/gauntlet-e2e/gauntlet/internal/provider}
            - {pkg: github.com/gauntlet-e2e/gauntlet/framework/cluster/local}
        run:
          files: ["${base-path}/internal/run/**", "!$test"]
          list-mode: lax
          allow:
            - github.com/gauntlet-e2e/gauntlet/internal/input/chart
            - github.com/gauntlet-e2e/gauntlet/internal/input/setup
            - github.com/gauntlet-e2e/gauntlet/internal/prove/control
          deny:
            - {pkg: github.com/gauntlet-e2e/gauntlet/internal/cli}
            - {pkg: github.com/gauntlet-e2e/gauntlet/suites}
            - {pkg: github.com/gauntlet-e2e/gauntlet/internal/workflow}
            - {pkg: github.com/gauntlet-e2e/gauntlet/internal/execute}
            - {pkg: github.com/gauntlet-e2e/gauntlet/framework/runner}
            - {pkg: github.com/gauntlet-e2e/gauntlet/internal/input}
            - {pkg: github.com/gauntlet-e2e/gauntlet/scenarios}
            - {pkg: github.com/gauntlet-e2e/gauntlet/internal/planner}
            - {pkg: github.com/gauntlet-e2e/gauntlet/internal/provider}
            - {pkg: github.com/gauntlet-e2e/gauntlet/framework/cluster/local}
            - {pkg: github.com/gauntlet-e2e/gauntlet/internal/prove}
        product:
          files: ["${base-path}/internal/product/**", "!$test"]
          list-mode: lax
          allow:
            - github.com/gauntlet-e2e/gauntlet/internal/input/chart
          deny:
            - {pkg: github.com/gauntlet-e2e/gauntlet/internal/cli}
            - {pkg: github.com/gauntlet-e2e/gauntlet/suites}
            - {pkg: github.com/gauntlet-e2e/gauntlet/internal/workflow}
            - {pkg: github.com/gauntlet-e2e/gauntlet/internal/execute}
            - {pkg: github.com/gauntlet-e2e/gauntlet/framework/runner}
            - {pkg: github.com/gauntlet-e2e/gauntlet/internal/input}
            - {pkg: github.com/gauntlet-e2e/gauntlet/scenarios}
            - {pkg: github.com/gauntlet-e2e/gauntlet/internal/planner}
            - {pkg: github.com/gauntlet-e2e/gauntlet/internal/provider}
            - {pkg: github.com/gauntlet-e2e/gauntlet/framework/cluster/local}
            - {pkg: github.com/gauntlet-e2e/gauntlet/internal/prove}
            - {pkg: github.com/gauntlet-e2e/gauntlet/internal/run}
        clients:
          files: ["${base-path}/internal/kube/**", "${base-path}/internal/engine/**", "!$test"]
          list-mode: lax
          deny:
            - {pkg: github.com/gauntlet-e2e/gauntlet/internal/cli}
            - {pkg: github.com/gauntlet-e2e/gauntlet/suites}
            - {pkg: github.com/gauntlet-e2e/gauntlet/internal/workflow}
            - {pkg: github.com/gauntlet-e2e/gauntlet/internal/execute}
            - {pkg: github.com/gauntlet-e2e/gauntlet/framework/runner}
            - {pkg: github.com/gauntlet-e2e/gauntlet/internal/input}
            - {pkg: github.com/gauntlet-e2e/gauntlet/scenarios}
            - {pkg: github.com/gauntlet-e2e/gauntlet/internal/planner}
            - {pkg: github.com/gauntlet-e2e/gauntlet/internal/provider}
            - {pkg: github.com/gauntlet-e2e/gauntlet/framework/cluster/local}
            - {pkg: github.com/gauntlet-e2e/gauntlet/internal/prove}
            - {pkg: github.com/gauntlet-e2e/gauntlet/internal/run}
            - {pkg: github.com/gauntlet-e2e/gauntlet/internal/product}
        report:
          files: ["${base-path}/internal/report/**", "!$test"]
          list-mode: lax
          deny:
            - {pkg: github.com/gauntlet-e2e/gauntlet/internal/cli}
            - {pkg: github.com/gauntlet-e2e/gauntlet/suites}
            - {pkg: github.com/gauntlet-e2e/gauntlet/internal/workflow}
            - {pkg: github.com/gauntlet-e2e/gauntlet/internal/execute}
            - {pkg: github.com/gauntlet-e2e/gauntlet/framework/runner}
            - {pkg: github.com/gauntlet-e2e/gauntlet/internal/input}
            - {pkg: github.com/gauntlet-e2e/gauntlet/scenarios}
            - {pkg: github.com/gauntlet-e2e/gauntlet/internal/planner}
            - {pkg: github.com/gauntlet-e2e/gauntlet/internal/provider}
            - {pkg: github.com/gauntlet-e2e/gauntlet/framework/cluster/local}
            - {pkg: github.com/gauntlet-e2e/gauntlet/internal/prove}
            - {pkg: github.com/gauntlet-e2e/gauntlet/internal/run}
            - {pkg: github.com/gauntlet-e2e/gauntlet/internal/product}
            - {pkg: github.com/gauntlet-e2e/gauntlet/internal/kube}
            - {pkg: github.com/gauntlet-e2e/gauntlet/internal/engine}
        rules:
          files: ["${base-path}/internal/rules/**", "!$test"]
          list-mode: lax
          deny:
            - {pkg: github.com/gauntlet-e2e/gauntlet/internal/cli}
            - {pkg: github.com/gauntlet-e2e/gauntlet/suites}
            - {pkg: github.com/gauntlet-e2e/gauntlet/internal/workflow}
            - {pkg: github.com/gauntlet-e2e/gauntlet/internal/execute}
            - {pkg: github.com/gauntlet-e2e/gauntlet/framework/runner}
            - {pkg: github.com/gauntlet-e2e/gauntlet/internal/input}
            - {pkg: github.com/gauntlet-e2e/gauntlet/scenarios}
            - {pkg: github.com/gauntlet-e2e/gauntlet/internal/planner}
            - {pkg: github.com/gauntlet-e2e/gauntlet/internal/provider}
            - {pkg: github.com/gauntlet-e2e/gauntlet/framework/cluster/local}
            - {pkg: github.com/gauntlet-e2e/gauntlet/internal/prove}
            - {pkg: github.com/gauntlet-e2e/gauntlet/internal/run}
            - {pkg: github.com/gauntlet-e2e/gauntlet/internal/product}
            - {pkg: github.com/gauntlet-e2e/gauntlet/internal/kube}
            - {pkg: github.com/gauntlet-e2e/gauntlet/internal/engine}
            - {pkg: github.com/gauntlet-e2e/gauntlet/internal/report}
        # The public types have a few fields of internal types, for gauntlet's own use.
        data:
          files: ["${base-path}/framework/{asset,capability,manifest,plan,profile,release,result,scenario,verdict,violation}/**", "${base-path}/framework/cluster/*.go", "!$test"]
          list-mode: lax
          allow:
            - github.com/gauntlet-e2e/gauntlet/internal/base
            - github.com/gauntlet-e2e/gauntlet/internal/input/chart
            - github.com/gauntlet-e2e/gauntlet/internal/input/setup
            - github.com/gauntlet-e2e/gauntlet/internal/product/rke2config
            - github.com/gauntlet-e2e/gauntlet/internal/rules/admission
            - github.com/gauntlet-e2e/gauntlet/internal/rules/scc
          deny:
            - {pkg: github.com/gauntlet-e2e/gauntlet/internal}
            - {pkg: github.com/gauntlet-e2e/gauntlet/suites}
            - {pkg: github.com/gauntlet-e2e/gauntlet/framework/runner}
        base:
          files: ["${base-path}/internal/base/**", "!$test"]
          list-mode: lax
          allow:
            - github.com/gauntlet-e2e/gauntlet/internal/base
          deny:
            - {pkg: github.com/gauntlet-e2e/gauntlet}
        judge:
          files: ["!${base-path}/internal/workflow/fix/**", "!$test"]
          deny:
            - {pkg: k8s.io/pod-security-admission, desc: the API server is the judge}
        run-knows-no-product:
          files: ["${base-path}/internal/run/**", "!$test"]
          list-mode: lax
          allow:
            - github.com/gauntlet-e2e/gauntlet/internal/product/launch
          deny:
            - {pkg: github.com/gauntlet-e2e/gauntlet/internal/product/, desc: ask the list in internal/product}
  exclusions:
    rules:
      - path: ^(cmd|hack|internal/(cli|execute|report/display|input/environment|testenv|base/bounded))/|_test\.go$
        linters: [forbidigo]
      # An embedded file can only be a package variable.
      - source: ^var files embed\.FS$
        linters: [gochecknoglobals]

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
