# yaml-language-server: $schema=../../framework/scenario/scenario.schema.json
apiVersion: gauntlet/v1
kind: Scenario
name: rancher-agent-ready
summary: A hardened cluster is imported into a real Rancher server, and becomes active there. The agent's pod alone proves nothing.
cluster:
  profile: rancher-restricted
deploy:
  - name: agent
    component: rancher-agent
    version: 2.15.0
    values: {server: true}
cases:
  - name: as-reported
    summary: Rancher's own template exempts the agent's namespace.
    expect: {state: ready}

  - name: exempted-later
    summary: Under plain restricted the agent is refused. It connects once the cluster has the template.
    cluster:
      profile: restricted
    expect:
      violations:
        - &agent {source: psa, rule: allowPrivilegeEscalation, workload: cattle-system/Deployment/cattle-cluster-agent}
        - {<<: *agent, rule: capabilities_restricted}
        - {<<: *agent, rule: runAsNonRoot}
        - {<<: *agent, rule: seccompProfile_restricted}
    steps:
      - reconfigure: {profile: rancher-restricted}
        expect: {state: ready}

  - name: rke2-cis
    summary: The same template, on nodes in RKE2's CIS mode.
    cluster:
      profile: [rke2-cis, rancher-restricted]
      rke2: {preferReal: true}
    expect: {state: ready}
