# yaml-language-server: $schema=../../framework/scenario/scenario.schema.json
apiVersion: gauntlet/v1
kind: Scenario
name: rke2-etcd-denied
summary: RKE2's etcd cannot read its own config, and the audit log has no AVC. A label and a umask each give just that.
report: https://github.com/rancher/rke2/issues/1494
cluster:
  profile: [selinux, baseline]
  node:
    users: {etcd: 976}
    selinux:
      modules: [rke2.cil]
    files:
      /var/lib/rancher/rke2/server/db/etcd/: {owner: "etcd:etcd", mode: "0700", label: container_var_lib_t}
      /var/lib/rancher/rke2/server/db/etcd/config:
        owner: etcd:etcd
        mode: "0600"
        content: |
          data-dir: /var/lib/rancher/rke2/server/db/etcd
          listen-metrics-urls: http://127.0.0.1:2381
    staticPods:
      - manifest: etcd.yaml
cases:
  - name: as-reported
    summary: The cause that permissive mode cures, as it did for the reporter. The folder has another pod's categories.
    cluster:
      node:
        files:
          /var/lib/rancher/rke2/server/db/etcd/: {label: "system_u:object_r:container_file_t:s0:c1,c2"}
    expect:
      violations:
        - &silent
          source: selinux
          rule: silent-denial
          workload: kube-system/Pod/etcd
          containers: [etcd]
          message: name="/var/lib/rancher/rke2/server/db/etcd/config"
          diagnosis: selinux

  - name: relabelled
    summary: Its fix. The folder has the label that RKE2's policy gives it.
    expect: {state: ready}

  - name: umask-077
    summary: The cause that a later report found. The container's root is closed to uid 976, and permissive mode is no cure.
    cluster:
      node: {umask: "077"}
    expect:
      violations:
        - {<<: *silent, diagnosis: file-modes}

  - name: umask-022
    summary: Its fix. The container runtime is started with the usual umask.
    cluster:
      node: {umask: "022"}
    expect: {state: ready}
