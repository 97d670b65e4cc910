# yaml-language-server: $schema=../../internal/input/scenariofile/scenario.schema.json
apiVersion: gauntlet/v1
kind: Scenario
name: agents-selinux
summary: Fleet's and Rancher's agents connect to their servers from an enforcing node, confined and with no denial.
cluster:
  profile: [selinux, baseline]
cases:
  - name: as-reported
    summary: Fleet's agent registers with the manager beside it.
    realImages: true
    deploy:
      - component: fleet
        version: 0.10.2
        values:
          bootstrap: {agentNamespace: cattle-fleet-local-system}
    expect: {state: ready, workloads: [&fleet cattle-fleet-local-system/StatefulSet/fleet-agent]}
    steps:
      - probe: {object: *fleet, exec: [cat, /proc/1/attr/current], contains: ":container_t:"}

  - name: rancher
    summary: Rancher's agent makes the cluster active. The guest needs --guest-network, and a server from --rancher-url.
    realImages: true
    deploy:
      - {component: rancher-agent, version: 2.15.0, values: {server: true}}
    expect: {state: ready}
    steps:
      - probe: {object: cattle-system/Deployment/cattle-cluster-agent, exec: [cat, /proc/1/attr/current], contains: ":container_t:"}
