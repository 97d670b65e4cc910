# yaml-language-server: $schema=../../framework/scenario/scenario.schema.json
apiVersion: gauntlet/v1
kind: Scenario
name: rancher-agent-restricted
summary: Rancher's cluster agent has no security context, so RKE2's CIS mode refuses its pod and the cluster never connects.
report: https://github.com/rancher/rancher/issues/39148
cluster:
  kubernetes: "1.25"
  profile: rke2-cis
deploy:
  - name: agent
    component: rancher-agent
    version: 2.7.0
cases:
  - name: as-reported
    summary: The Deployment is accepted with a warning, and its pod is refused for the same four reasons.
    expect:
      violations: &four-checks
        - &agent
          source: psa
          rule: allowPrivilegeEscalation
          workload: cattle-system/Deployment/cattle-cluster-agent
          containers: [cluster-register]
          message: PodSecurity "restricted:latest"
        - {<<: *agent, rule: capabilities_restricted}
        - {<<: *agent, rule: runAsNonRoot}
        - {<<: *agent, rule: seccompProfile_restricted}
      warnings: *four-checks

  - name: rancher-template
    summary: The fix that closed the report. Rancher 2.7.2's template rancher-restricted exempts cattle-system.
    cluster:
      profile: [rke2-cis, rancher-restricted]
      rancher: {version: 2.7.2}
    deploy:
      - {name: agent, version: 2.7.2}
    expect:
      state: admitted

  - name: custom-admission-file
    summary: An imported cluster gets no template, and needs an admission file of its own.
    cluster:
      admissionConfig: ../fleet-agent-seccomp/rke2-pss-custom.yaml
    expect:
      state: admitted

  - name: newest-rancher
    summary: Upgrading is no fix. The agent still has no security context.
    deploy:
      - {name: agent, version: 2.15.0}
    expect:
      violations: *four-checks

  - name: admission
    summary: For a matrix. The agent is refused wherever restricted holds in its namespace.
    expect:
      - when: {profile: rancher-restricted}
        state: admitted
      - when: {profile: restricted}
        violations: *four-checks
      - when: {profile: rke2-cis, kubernetes: ">=1.25"}
        violations: *four-checks
      - state: admitted
