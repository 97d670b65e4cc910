name: pull-request
on: pull_request
permissions:
  contents: read
concurrency:
  group: pull-request-${{ github.event.pull_request.number }}
  cancel-in-progress: true

jobs:
  test:
    runs-on: ubuntu-24.04
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v5
        with: {persist-credentials: false}
      - uses: actions/setup-go@v6
        with: {go-version-file: go.mod}
      - run: make lint
      # With CI set, a test fails that needs the upstream material beside the checkout, which a runner lacks.
      - run: env -u CI make test

  admission:
    runs-on: ubuntu-24.04
    timeout-minutes: 45
    steps:
      - uses: actions/checkout@v5
        with: {persist-credentials: false}
      - uses: actions/setup-go@v6
        with: {go-version-file: go.mod}
      - run: make build
      # The cells that name another provider are skipped, and no other may be.
      - run: bin/gauntlet matrix scenarios/matrices/nightly.yaml --provider local --allow-skips
      - run: jq --exit-status '.results | map(select(.provider == "local")) | length > 0 and all(.verdict != "skip")' artifacts/results.json
      - if: ${{ !cancelled() }}
        run: cat artifacts/summary.md >>"$GITHUB_STEP_SUMMARY"
      - if: failure()
        uses: actions/upload-artifact@v4
        with: {name: admission, path: artifacts}

  action:
    runs-on: ubuntu-24.04
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v5
        with: {persist-credentials: false}
      - uses: ./
        with:
          paths: examples/chart
          namespace: app
          args: --set=pod.security.seccompProfile.type=RuntimeDefault
