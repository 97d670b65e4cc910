# yaml-language-server: $schema=../../framework/scenario/scenario.schema.json
apiVersion: gauntlet/v1
kind: Scenario
name: kubeadm-selinux-certs
summary: kubeadm's certificates are labelled cert_t, which a confined container may not read, so the API server never starts.
report: https://github.com/kubernetes/kubeadm/issues/215
cluster:
  profile: [selinux, baseline]
  node:
    files:
      /etc/kubernetes/pki/: {label: cert_t}
      /etc/kubernetes/pki/apiserver.crt: {keyPair: true, mode: "0600"}
      /etc/kubernetes/pki/sa.key: {keyPair: true, mode: "0600"}
      /etc/kubernetes/pki/tokens.csv: {content: "probe,probe,probe\n", mode: "0600"}
    staticPods:
      - manifest: control-plane.yaml
cases:
  - name: as-reported
    summary: The real kube-apiserver, as container_t, is denied the first key that it reads.
    expect:
      violations:
        - &read
          source: selinux
          rule: container_t:cert_t:file:read
          workload: kube-system/Pod/kube-apiserver
          containers: [kube-apiserver]
          message: comm="kube-apiserver"
          enforced: true

  - name: permissive
    summary: The report's workaround. After setenforce 0 it runs, and the kernel logs what it would have denied.
    cluster:
      node:
        selinux: {mode: permissive}
    expect:
      state: ready
      violations:
        - {<<: *read, enforced: false}
        - {<<: *read, enforced: false, rule: "container_t:cert_t:file:open"}
        # Unlike the report's 1.6, today's server also watches its certificate for changes.
        - {<<: *read, enforced: false, rule: "container_t:cert_t:file:watch"}

  - name: spc_t
    summary: The fix that the report tried. The pod runs unconfined.
    cluster:
      node:
        staticPods:
          - manifest: control-plane.yaml
            patches: &unconfined
              - object: Pod/kube-apiserver
                with: {spec: {securityContext: {seLinuxOptions: {type: spc_t}}}}
    expect: {state: ready}

  - name: relabelled
    summary: The fix that keeps it confined. The files get the label of containers' own.
    cluster:
      node:
        files:
          /etc/kubernetes/pki/: {label: container_file_t}
    expect: {state: ready}

  - name: spc_t-under-baseline
    summary: Outside kube-system spc_t is no fix, since Pod Security refuses it, as it does the node's files and network.
    cluster:
      node: null
    deploy:
      - {manifest: control-plane.yaml, namespace: tenant, patches: *unconfined}
    expect:
      violations:
        - {source: psa, rule: seLinuxOptions, workload: tenant/Pod/kube-apiserver, message: spc_t}
        - {source: psa, rule: hostPathVolumes}
        - {source: psa, rule: hostNamespaces}
