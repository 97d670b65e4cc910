apiVersion: gauntlet/v1
kind: Scenario
name: drops
cluster: {profile: rke2-cis}
cases:
  - name: api-server
    deploy: [{manifest: operator.yaml}]
    expect: {violations: [{source: network, rule: no-egress, workload: team/Deployment/operator, message: port 6443}]}
  - name: api-server-allowed
    deploy: [{manifest: allow-api-server.yaml}, {manifest: operator.yaml}]
    expect: {state: ready}
  - name: init-containers
    deploy: [{manifest: web.yaml}, {manifest: waiting.yaml}]
    expect:
      violations:
        - {source: network, rule: default-network-policy, workload: team/Deployment/a}
        - {source: network, rule: default-network-policy, workload: team/Deployment/b}
    steps:
      - deploy: [{manifest: allow-b.yaml}]
        expect:
          violations:
            - {source: network, rule: default-network-policy, workload: team/Deployment/a}
            - {source: network, rule: b-to-web, workload: team/Deployment/a}
  - name: slow-start
    deploy: [{manifest: web.yaml}, {manifest: slow.yaml}]
    expect: {violations: [{source: network, rule: default-network-policy, workload: team/Deployment/slow}]}
  - name: job-that-retries
    deploy: [{manifest: web.yaml}, {manifest: client.yaml}, {manifest: job.yaml}]
    expect: {violations: [{source: network, rule: default-network-policy, workload: team/Deployment/client}]}
  - name: hook-that-tries-once
    deploy: [{manifest: web.yaml}]
    expect: {state: ready}
    steps:
      - deploy: [{chart: chart, namespace: team}]
        expect: {state: ready}
  - name: beside-a-broken-one
    deploy: [{manifest: web.yaml}, {manifest: client.yaml}, {manifest: broken.yaml}]
    expect: {violations: [{source: network, rule: default-network-policy, workload: team/Deployment/client}]}
