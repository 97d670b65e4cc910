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
          msg: only cmd/gauntlet reads the environment, prints or exits
    revive:
      enable-default-rules: true
      rules:
        - name: dot-imports
          arguments:
            - allowedPackages: [github.com/onsi/ginkgo/v2, github.com/onsi/gomega, github.com/onsi/gomega/gstruct]
    depguard:
      rules:
        framework:
          files: ["**/framework/**", "!$test"]
          deny:
            - {pkg: github.com/onsi, desc: the library returns values and errors}
            - {pkg: github.com/gauntlet-e2e/gauntlet/suites, desc: imports point from suites to the library}
            - {pkg: github.com/gauntlet-e2e/gauntlet/scenarios, desc: the library has no built-in scenarios}
        judge:
          files: ["**/framework/**", "!**/framework/fix/**", "!$test"]
          deny:
            - {pkg: k8s.io/pod-security-admission, desc: the API server is the judge}
        above-providers:
          files: ["**/framework/**", "!**/framework/cluster/*/**", "!$test"]
          deny:
            - {pkg: github.com/gauntlet-e2e/gauntlet/framework/cluster/, desc: only a command or a suite picks a provider}
        below-runner:
          files: ["**/framework/**", "!**/framework/runner/**", "!$test"]
          deny:
            - {pkg: github.com/gauntlet-e2e/gauntlet/framework/runner, desc: the runner imports the rest}
        providers:
          files: ["**/framework/cluster/**", "!$test"]
          deny:
            - {pkg: github.com/gauntlet-e2e/gauntlet/framework/scenario, desc: providers know nothing of scenarios}
            - {pkg: github.com/gauntlet-e2e/gauntlet/framework/plan, desc: providers know nothing of scenarios}
        pure:
          list-mode: lax
          allow: [k8s.io/client-go/util/jsonpath, k8s.io/client-go/kubernetes/scheme]
          files:
            - "**/internal/{workflow/check,run/account,run/podtemplate,rules/*}/**"
            - "**/framework/{fix,manifest,plan,profile,release,repro,result,scenario,triage,verdict,violation}/**"
            - "**/framework/scc/*.go"
            - "!$test"
          deny:
            - {pkg: k8s.io/client-go, desc: a pure package knows nothing of clusters}
            - {pkg: github.com/gauntlet-e2e/gauntlet/framework/cluster, desc: a pure package knows nothing of clusters}
            - {pkg: github.com/gauntlet-e2e/gauntlet/framework/kube, desc: a pure package knows nothing of clusters}
        base:
          files: ["**/framework/{result,violation}/**", "!$test"]
          list-mode: strict
          allow:
            - $gostd
            - github.com/gauntlet-e2e/gauntlet/framework/release
            - github.com/gauntlet-e2e/gauntlet/framework/violation
  exclusions:
    rules:
      - path: ^(cmd|hack/bench|internal/testenv|internal/base/bounded)/|_test\.go$
        linters: [forbidigo]
      # An embedded file can only be a package variable.
      - source: ^var files embed\.FS$
        linters: [gochecknoglobals]

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
