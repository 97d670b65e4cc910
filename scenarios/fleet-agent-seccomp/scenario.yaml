# yaml-language-server: $schema=../../internal/input/scenariofile/scenario.schema.json
apiVersion: gauntlet/v1
kind: Scenario
name: fleet-agent-seccomp
summary: Fleet's agent sets no seccomp profile, so RKE2's CIS mode refuses its pod.
report: https://github.com/rancher/cluster-api-provider-rke2/issues/457
cluster:
  kubernetes: "1.30"
  profile: rke2-cis
deploy:
  - name: fleet
    component: fleet-agent
    version: 0.10.2
cases:
  - name: as-reported
    summary: The StatefulSet's pod is refused for seccomp alone, on all three containers.
    expect:
      violations:
        - &fleet-agent
          source: psa
          rule: seccompProfile_restricted
          workload: cattle-fleet-system/StatefulSet/fleet-agent
          containers: [fleet-agent-register, fleet-agent, fleet-agent-clusterstatus]
          message: 'pods "fleet-agent-0" is forbidden: violates PodSecurity "restricted:latest"'

  - name: imported-by-hand
    summary: Applying Rancher's import manifest succeeds with warnings, and neither agent gets a pod.
    deploy: &with-rancher
      - name: rancher
        component: rancher-agent
        version: 2.9.2
    expect:
      violations:
        - &rancher-agent
          source: psa
          rule: allowPrivilegeEscalation
          workload: cattle-system/Deployment/cattle-cluster-agent
          containers: [cluster-register]
        - {<<: *rancher-agent, rule: capabilities_restricted}
        - {<<: *rancher-agent, rule: runAsNonRoot}
        - {<<: *rancher-agent, rule: seccompProfile_restricted}
        - *fleet-agent
      warnings:
        - beta.kubernetes.io/os is deprecated since v1.14
        - *rancher-agent
        - {<<: *rancher-agent, rule: capabilities_restricted}
        - {<<: *rancher-agent, rule: runAsNonRoot}
        - {<<: *rancher-agent, rule: seccompProfile_restricted}
        - {<<: *fleet-agent, message: would violate PodSecurity}

  - name: custom-admission-file
    summary: The report's workaround. An admission file exempts the namespaces of both agents.
    cluster:
      admissionConfig: rke2-pss-custom.yaml
    deploy: *with-rancher
    expect:
      state: admitted

  - name: rancher-template
    summary: Rancher's template rancher-restricted exempts both too.
    cluster:
      profile: [rke2-cis, rancher-restricted]
      rancher: {version: 2.9.2}
    deploy: *with-rancher
    expect:
      state: admitted

  - name: only-cattle-system-exempted
    summary: Half the workaround lets Rancher's agent in, and still refuses Fleet's.
    cluster:
      exemptNamespaces: [cattle-system]
    deploy: *with-rancher
    expect:
      violations: [*fleet-agent]

  - name: only-cattle-fleet-system-exempted
    summary: The other half lets Fleet's agent in, and still refuses Rancher's.
    cluster:
      exemptNamespaces: [cattle-fleet-system]
    deploy: *with-rancher
    expect:
      violations:
        - *rancher-agent
        - {<<: *rancher-agent, rule: capabilities_restricted}
        - {<<: *rancher-agent, rule: runAsNonRoot}
        - {<<: *rancher-agent, rule: seccompProfile_restricted}

  - name: newest-fleet
    summary: Upgrading is no fix. The agent is one container again, and still has no seccomp profile.
    deploy:
      - {name: fleet, version: 0.16.1}
    expect:
      violations:
        - source: psa
          rule: seccompProfile_restricted
          workload: cattle-fleet-system/Deployment/fleet-agent
          containers: [fleet-agent]

  - name: hardened-later
    summary: The report's other half. Hardening a running cluster leaves the agent's pod alone, and refuses its replacement.
    cluster:
      profile: privileged
    expect: {state: admitted}
    steps:
      - reconfigure: {profile: rke2-cis}
        expect: {state: admitted}
      - &replaced
        delete: {podsOf: cattle-fleet-system/StatefulSet/fleet-agent}
        expect:
          violations: [*fleet-agent]
      - reconfigure: {exemptNamespaces: [cattle-fleet-system]}
        expect: {state: admitted}

  - name: hardened-later-on-a-node
    summary: The same on a node. With no manager, the agent's first container waits for ever, and it does so until its pod is deleted.
    cluster:
      kubernetes: "1.34"
      profile: privileged
    expect: {state: admitted}
    steps:
      - &waits
        probe: {object: cattle-fleet-system/StatefulSet/fleet-agent, container: fleet-agent-register, exec: [id, -u], equals: "1000"}
      - reconfigure: {profile: rke2-cis}
        expect: {state: admitted}
      - *waits
      - *replaced

  - name: admission
    summary: For a matrix. Every release of the agent is refused for seccomp wherever restricted holds in its namespace.
    expect:
      - when: {profile: rancher-restricted}
        state: admitted
      - when: {profile: restricted}
        violations: &seccomp [{source: psa, rule: seccompProfile_restricted}]
      - when: {profile: rke2-cis, kubernetes: ">=1.25"}
        violations: *seccomp
      - state: admitted
