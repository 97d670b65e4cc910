apiVersion: gauntlet/v1
kind: Scenario
name: psp
cluster: {kubernetes: "1.24", profile: rke2-cis, exemptNamespaces: [free]}
deploy:
  - {name: kinds, manifest: kinds.yaml, namespace: app}
cases:
  - name: refused
    expect: &refused
      violations: [{source: psp, rule: hostPID}]
  - name: granted
    deploy: [{manifest: psp-grant.yaml, namespace: app}]
    expect: {state: admitted}
  - name: refused-again
    expect: *refused
  - name: exempt
    deploy: [{name: kinds, namespace: free}]
    expect: {state: admitted}
  - name: fleet-agent
    deploy: [{name: kinds, component: fleet-agent}]
    expect: {state: admitted}
