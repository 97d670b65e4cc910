# This makes the repository a Helm plugin: helm gauntlet ./chart
name: gauntlet
version: 0.1.0
usage: check a chart on a hardened cluster
description: Install a chart on a real, hardened API server, and find the values that get it admitted. It takes the flags of gauntlet check.
platformCommand:
  # Helm keeps --namespace to itself, and passes it on in a variable.
  - command: ${HELM_PLUGIN_DIR}/bin/gauntlet
    args: [check, "--namespace=${HELM_NAMESPACE}"]
platformHooks:
  install:
    - command: go
      args: [-C, "${HELM_PLUGIN_DIR}", build, -o, bin/gauntlet, ./cmd/gauntlet]
  update:
    - command: go
      args: [-C, "${HELM_PLUGIN_DIR}", build, -o, bin/gauntlet, ./cmd/gauntlet]
