# yaml-language-server: $schema=../../framework/scenario/scenario.schema.json
apiVersion: gauntlet/v1
kind: Scenario
name: agents-selinux
summary: The pod specs of Rancher's and Fleet's agents run on an enforcing node with no denial. Stand-ins take the place of their programs.
cluster:
  profile: [selinux, baseline]
deploy:
  - {component: rancher-agent, version: 2.9.2}
  - {component: fleet-agent, version: 0.10.2}
standIns:
  - {image: "rancher/rancher-agent:v2.9.2", user: root}
  - {image: "rancher/fleet-agent:v0.10.2", user: "1000"}
cases:
  - name: as-reported
    summary: Both are Ready, and confined.
    expect: {state: ready}
    steps:
      - probe: {object: cattle-system/Deployment/cattle-cluster-agent, exec: [cat, /proc/1/attr/current], contains: ":container_t:"}
