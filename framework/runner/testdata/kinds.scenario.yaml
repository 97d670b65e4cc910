# The cases take turns with the same names, so each passes only if it sees nothing of the one before.
apiVersion: gauntlet/v1
kind: Scenario
name: kinds
cluster: {kubernetes: "1.30", profile: baseline}
deploy:
  - {name: kinds, manifest: kinds.yaml, namespace: app}
  - {name: cronjob, manifest: cronjob.yaml, namespace: app}
cases:
  - name: refused
    expect: &refused
      violations:
        - {source: psa, rule: hostNamespaces, workload: app/CronJob/w}
        - {source: psa, rule: hostNamespaces, workload: app/DaemonSet/w}
        - {source: psa, rule: hostNamespaces, workload: app/Deployment/w}
        - {source: psa, rule: hostNamespaces, workload: app/Job/w}
        - {source: psa, rule: hostNamespaces, workload: app/Pod/w}
        - {source: psa, rule: hostNamespaces, workload: app/ReplicaSet/w}
        - {source: psa, rule: hostNamespaces, workload: app/ReplicationController/w}
        - {source: psa, rule: hostNamespaces, workload: app/StatefulSet/w}
  - name: labelled
    deploy: [{manifest: privileged-namespace.yaml}]
    expect: {state: admitted}
  - name: refused-again
    expect: *refused
  - name: exempt
    deploy: &in-kube-system
      - {name: kinds, namespace: kube-system}
      - {name: cronjob, namespace: kube-system}
    expect: {state: admitted}
  - name: exempt-again
    deploy: *in-kube-system
    expect: {state: admitted}
