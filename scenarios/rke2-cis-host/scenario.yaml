# yaml-language-server: $schema=../../framework/scenario/scenario.schema.json
apiVersion: gauntlet/v1
kind: Scenario
name: rke2-cis-host
summary: In CIS mode the kubelet does not set the kernel's parameters, and will not run on a host that lacks them.
report: https://github.com/rancher/rancher/issues/39148
cluster:
  profile: rke2-cis
cases:
  - name: as-reported
    summary: A host without the report's first hardening step has the kernel's defaults, three of which are wrong.
    cluster:
      node:
        sysctls: {vm.panic_on_oom: 0, vm.overcommit_memory: 0, kernel.panic: 0, kernel.panic_on_oops: 0}
    expect:
      violations:
        - {source: cis, rule: "sysctl:vm.overcommit_memory", message: "expected value: 1, actual value: 0"}
        - {source: cis, rule: "sysctl:kernel.panic", message: "expected value: 10, actual value: 0"}
        - {source: cis, rule: "sysctl:kernel.panic_on_oops", message: "expected value: 1, actual value: 0"}

  - name: sysctls-set
    summary: The fix. With the report's 90-kubelet.conf the node is Ready, and runs a pod.
    cluster:
      node:
        sysctls: {vm.panic_on_oom: 0, vm.overcommit_memory: 1, kernel.panic: 10, kernel.panic_on_oops: 1}
    deploy:
      - manifest: app.yaml
        namespace: app
    expect: {state: ready}
