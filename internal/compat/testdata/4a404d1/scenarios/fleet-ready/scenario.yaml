# yaml-language-server: $schema=../../framework/scenario/scenario.schema.json
apiVersion: gauntlet/v1
kind: Scenario
name: fleet-ready
summary: No workload of Fleet sets a seccomp profile. Once its namespaces are exempt it runs, and deploys a Bundle.
cluster:
  profile: restricted
deploy:
  - name: fleet
    component: fleet
    version: 0.10.2
    values:
      bootstrap: {agentNamespace: cattle-fleet-local-system}
cases:
  - name: as-reported
    summary: The hook Job and both controllers are refused. Helm alone would only time out.
    expect:
      violations:
        - &seccomp
          source: psa
          rule: seccompProfile_restricted
          workload: cattle-fleet-system/Job/fleet-cleanup-clusterregistrations
          containers: [cleanup]
        - <<: *seccomp
          workload: cattle-fleet-system/Deployment/fleet-controller
          containers: [fleet-controller, fleet-cleanup, fleet-agentmanagement]
        - <<: *seccomp
          workload: cattle-fleet-system/Deployment/gitjob
          containers: [gitjob]

  - name: controllers-exempted
    summary: Half a fix. The charts go in, and the agent that the controller then creates is refused.
    realImages: true
    cluster:
      exemptNamespaces: [cattle-fleet-system]
    expect:
      violations:
        - <<: *seccomp
          workload: &agent cattle-fleet-local-system/StatefulSet/fleet-agent
          containers: [fleet-agent-register, fleet-agent, fleet-agent-clusterstatus]

  - name: all-exempted
    summary: The fix. Fleet has no probes, so it must also deploy a Bundle to this cluster.
    realImages: true
    cluster:
      exemptNamespaces: [cattle-fleet-system, cattle-fleet-local-system]
    expect: {state: ready, workloads: [*agent]}
    steps:
      - deploy: [{manifest: bundle.yaml}]
      - probe: {object: fleet-local/Bundle/greeting, field: .status.display.readyClusters, equals: 1/1}
      - probe: {object: greeting/ConfigMap/greeting, field: .data.from, equals: fleet}

  - name: admission
    summary: For a matrix. Before 0.10 the hook Job and gitjob have no security context at all.
    expect:
      - when: {profile: rancher-restricted}
        state: admitted
      - when: {profile: [restricted, rke2-cis], kubernetes: ">=1.25", components: {fleet: "<0.10"}}
        violations:
          - {source: psa, rule: allowPrivilegeEscalation}
          - {source: psa, rule: capabilities_restricted}
          - {source: psa, rule: runAsNonRoot}
          - {source: psa, rule: seccompProfile_restricted}
      - when: {profile: [restricted, rke2-cis], kubernetes: ">=1.25"}
        violations: [{source: psa, rule: seccompProfile_restricted}]
      - state: admitted
