name: nightly
on:
  schedule:
    - cron: "17 2 * * *"
  workflow_dispatch:
permissions:
  contents: read
env:
  MATRIX: scenarios/matrices/nightly.yaml

jobs:
  plan:
    runs-on: ubuntu-24.04
    timeout-minutes: 30
    outputs:
      shards: ${{ steps.plan.outputs.shards }}
    steps:
      - uses: actions/checkout@v5
        with: {persist-credentials: false}
      - uses: actions/setup-go@v6
        with: {go-version-file: go.mod}
      - run: make build
      - id: plan
        run: |
          shards=$(bin/gauntlet matrix "$MATRIX" --emit github-actions --shards 6)
          echo "shards=$shards" >>"$GITHUB_OUTPUT"
      # Shards are merged only if one build has made them all.
      - uses: actions/upload-artifact@v4
        with: {name: gauntlet, path: bin/gauntlet, retention-days: 1}

  # A runner is online, so the cells for RKE2, Rancher and Fleet get the real programs. A skip fails the job.
  shard:
    needs: plan
    runs-on: ubuntu-24.04
    timeout-minutes: 180
    strategy:
      fail-fast: false
      matrix: ${{ fromJSON(needs.plan.outputs.shards) }}
    steps:
      - uses: actions/checkout@v5
        with: {persist-credentials: false}
      - uses: actions/download-artifact@v5
        with: {name: gauntlet, path: bin}
      - run: chmod +x bin/gauntlet
      - if: contains(matrix.providers, 'rke2')
        run: sudo modprobe --all br_netfilter overlay
      - if: contains(matrix.providers, 'vm')
        uses: actions/setup-go@v6
        with: {go-version-file: go.mod}
      - if: contains(matrix.providers, 'vm')
        run: |
          sudo apt-get update
          sudo apt-get install --yes debian-archive-keyring python-apt-common qemu-system-x86
          bin/gauntlet image build --provider vm
      - env:
          SHARD: ${{ matrix.shard }}
        run: bin/gauntlet matrix "$MATRIX" --shard "$SHARD" --run "$GITHUB_RUN_ID"
      - if: ${{ !cancelled() }}
        uses: actions/upload-artifact@v4
        with: {name: "shard-${{ matrix.number }}", path: artifacts, overwrite: true}

  online:
    runs-on: ubuntu-24.04
    timeout-minutes: 300
    steps:
      - uses: actions/checkout@v5
        with: {persist-credentials: false}
      - uses: actions/setup-go@v6
        with: {go-version-file: go.mod}
      - run: sudo modprobe --all br_netfilter overlay
      - run: make test-online
      - if: ${{ !cancelled() }}
        uses: actions/upload-artifact@v4
        with: {name: online, path: artifacts/online, overwrite: true}

  report:
    needs: shard
    if: ${{ !cancelled() }}
    runs-on: ubuntu-24.04
    timeout-minutes: 15
    permissions:
      actions: read
    steps:
      - uses: actions/download-artifact@v5
        with: {name: gauntlet, path: bin}
      - uses: actions/download-artifact@v5
        with: {pattern: shard-*, path: shards}
      - run: chmod +x bin/gauntlet && bin/gauntlet report shards --artifacts tonight
      - if: ${{ !cancelled() }}
        run: cat tonight/summary.md >>"$GITHUB_STEP_SUMMARY"
      - if: ${{ !cancelled() }}
        uses: actions/upload-artifact@v4
        with: {name: nightly, path: tonight, overwrite: true}
      - name: What has changed since the night before
        if: ${{ !cancelled() }}
        env:
          GH_TOKEN: ${{ github.token }}
          GH_REPO: ${{ github.repository }}
        run: |
          last=$(gh run list --workflow nightly.yaml --status completed --limit 1 --json databaseId --jq '.[].databaseId')
          if [[ -n $last ]] && gh run download "$last" --name nightly --dir last-night; then
            # Indented, the text is a code block. The report has already given the job its status.
            { printf '\n## Since the night before\n\n'; bin/gauntlet diff last-night tonight | sed 's/^/    /'; } >>"$GITHUB_STEP_SUMMARY"
          fi
