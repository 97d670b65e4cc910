name: gauntlet check
description: Check charts and manifests on a real, hardened Kubernetes API server, under Pod Security, SCCs, Gatekeeper or Kyverno.
branding: {icon: shield, color: gray-dark}

inputs:
  paths:
    description: Charts, manifests, kustomizations or folders of them, one on each line.
    default: .
  namespace:
    description: The namespace for objects that name none.
  kubernetes:
    description: Versions of Kubernetes, such as 1.30,1.34.
  profiles:
    description: The hardening of each cluster, one on each line, such as restricted or openshift-4.
  policies:
    description: Paths of the clusters' policies, one on each line.
  values:
    description: Files of values for the charts, one on each line.
  artifacts:
    description: The folder for the results.
    default: artifacts
  args:
    description: More arguments of gauntlet check, one on each line, such as --fix.

outputs:
  status:
    description: The exit status. It is 0 if all got through, 1 for a violation, 2 for wrong input, and 3 if something could not be tested.
    value: ${{ steps.check.outputs.status }}
  sarif:
    description: The path of the SARIF report.
    value: ${{ inputs.artifacts }}/results.sarif

runs:
  using: composite
  steps:
    - uses: actions/setup-go@v6
      with:
        go-version: "1.26"
        cache: false
    - id: source
      name: Name this version of gauntlet
      shell: bash
      run: |
        cd "$GITHUB_ACTION_PATH"
        sum=$(find go.sum cmd framework internal scenarios -type f -print0 | sort -z | xargs -0 sha256sum | sha256sum)
        echo "sum=${sum:0:16}" >>"$GITHUB_OUTPUT"
    - uses: actions/cache@v4
      with:
        path: ~/.cache/gauntlet
        key: gauntlet-${{ runner.os }}-${{ runner.arch }}-${{ steps.source.outputs.sum }}-${{ github.job }}
    - id: build
      name: Build gauntlet, unless the cache has it
      shell: bash
      env:
        SUM: ${{ steps.source.outputs.sum }}
      run: |
        program=$HOME/.cache/gauntlet/action/$SUM/gauntlet
        [[ -x $program ]] || go -C "$GITHUB_ACTION_PATH" build -buildvcs=false -o "$program" ./cmd/gauntlet
        echo "program=$program" >>"$GITHUB_OUTPUT"
    - id: check
      name: Check
      shell: bash
      # The inputs go through variables, so that none is ever read as a command.
      env:
        PROGRAM: ${{ steps.build.outputs.program }}
        PATHS: ${{ inputs.paths }}
        NAMESPACE: ${{ inputs.namespace }}
        KUBERNETES: ${{ inputs.kubernetes }}
        PROFILES: ${{ inputs.profiles }}
        POLICIES: ${{ inputs.policies }}
        VALUES: ${{ inputs.values }}
        ARTIFACTS: ${{ inputs.artifacts }}
        ARGS: ${{ inputs.args }}
      run: |
        arguments=()
        add() {
          while IFS= read -r line; do
            [[ -z $line ]] || arguments+=("$1$line")
          done <<<"$2"
        }
        add --namespace= "$NAMESPACE"
        add --kubernetes= "$KUBERNETES"
        add --profile= "$PROFILES"
        add --policy= "$POLICIES"
        add --values= "$VALUES"
        add --artifacts= "$ARTIFACTS"
        add "" "$ARGS"
        arguments+=(--)
        add "" "$PATHS"

        status=0
        "$PROGRAM" check "${arguments[@]}" || status=$?
        echo "status=$status" >>"$GITHUB_OUTPUT"
        exit "$status"
