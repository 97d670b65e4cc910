# yaml-language-server: $schema=../../framework/scenario/scenario.schema.json
apiVersion: gauntlet/v1
kind: Scenario
name: rke2-cis-host
summary: In CIS mode RKE2 will not run on a host that lacks the kernel's parameters, or the user etcd.
report: https://github.com/rancher/rancher/issues/39148
cluster:
  profile: rke2-cis
  rke2: {preferReal: true}
cases:
  - name: as-reported
    summary: A host without the report's first hardening step has the kernel's defaults, three of which are wrong.
    cluster:
      node:
        sysctls: {vm.panic_on_oom: 0, vm.overcommit_memory: 0, kernel.panic: 0, kernel.panic_on_oops: 0}
    expect:
      violations:
        - {source: cis, rule: "sysctl:vm.overcommit_memory"}
        - {source: cis, rule: "sysctl:kernel.panic"}
        - {source: cis, rule: "sysctl:kernel.panic_on_oops"}

  - name: etcd-user
    summary: A host without the second step has no user for etcd to run as.
    cluster:
      rke2: {etcdUser: false}
    expect:
      violations:
        - {source: cis, rule: etcd-user, message: unknown user etcd}

  - name: sysctls-set
    summary: The fix. With both steps the node is Ready, and runs a pod.
    cluster:
      node:
        sysctls: {vm.panic_on_oom: 0, vm.overcommit_memory: 1, kernel.panic: 10, kernel.panic_on_oops: 1}
    deploy:
      - manifest: app.yaml
        namespace: app
    expect: {state: ready}
