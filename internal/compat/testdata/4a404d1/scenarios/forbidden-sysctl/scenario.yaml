# yaml-language-server: $schema=../../framework/scenario/scenario.schema.json
apiVersion: gauntlet/v1
kind: Scenario
name: forbidden-sysctl
summary: A privileged namespace lets a pod with an unsafe sysctl past Pod Security, and the kubelet then refuses it.
cluster:
  profile: restricted
deploy:
  - manifest: app.yaml
    namespace: forbidden-sysctl
cases:
  - name: as-reported
    summary: Each pod that the ReplicaSet creates fails with SysctlForbidden.
    expect: &refused
      violations:
        - source: kubelet
          rule: sysctlForbidden
          workload: forbidden-sysctl/Deployment/app
          message: net.core.somaxconn

  - name: safe-sysctl-only
    summary: The fix. The pod keeps only the sysctl that every kubelet allows.
    expect: *refused
    steps:
      - patch:
          object: forbidden-sysctl/Deployment/app
          with: [{op: remove, path: /spec/template/spec/securityContext/sysctls/0}]
        expect: {state: ready}
      - probe: {object: forbidden-sysctl/Deployment/app, exec: [cat, /proc/sys/net/ipv4/ip_local_port_range], contains: "20000"}
