apiVersion: gauntlet/v1
kind: Scenario
name: old
cluster: {profile: privileged}
deploy: [{manifest: kinds.yaml, namespace: app}]
cases:
  - {name: admitted, expect: {state: admitted}}
  - {name: admitted-again, expect: {state: admitted}}
