apiVersion: gauntlet/v1
kind: Scenario
name: operator
cluster: {kubernetes: "1.30", profile: baseline}
deploy: [{manifest: operator.yaml, namespace: app}]
acceptUnchecked: [Widget.example.com, ValidatingWebhookConfiguration/closed]
cases:
  - {name: first, expect: {state: admitted, warnings: []}}
  - {name: second, expect: {state: admitted}}
