# A case whose name starts with "wrong-" must fail.
apiVersion: gauntlet/v1
kind: Scenario
name: steps
cluster: {kubernetes: "1.30", profile: baseline}
deploy: [{name: web, manifest: web.yaml, namespace: app}]
cases:
  - name: broken-and-mended
    expect: {state: admitted}
    steps:
      - &break
        patch: {object: app/Deployment/web, with: {spec: {template: {spec: {hostPID: true}}}}}
        expect: &refused {violations: [{source: psa, rule: hostNamespaces, workload: app/Deployment/web}]}
      - patch: {object: app/Deployment/web, with: [{op: remove, path: /spec/template/spec/hostPID}]}
        expect: {state: admitted}
      - probe: {object: app/Deployment/web, field: .metadata.generation, equals: "3"}

  - name: namespace-labelled-later
    steps:
      - *break
      - patch: {object: Namespace/app, with: {metadata: {labels: {pod-security.kubernetes.io/enforce: privileged}}}}
        expect: {state: admitted}

  - name: deployed-again
    steps:
      - patch: {object: app/Deployment/web, with: {spec: {template: {spec: {containers: [{name: web, image: other}]}}}}}
      - deploy: [{name: web}]
      - probe: {object: app/Deployment/web, field: ".spec.template.spec.containers[0].image", contains: toolbox, timeout: 2s}

  - name: wrong-absent-workload
    expect: {state: admitted, workloads: [app/Deployment/web, app/Deployment/agent]}

  - name: wrong-replica-set
    deploy: [{name: web, manifest: replica-set.yaml}]
    expect: {state: admitted}
    steps:
      - patch: {object: app/ReplicaSet/web, with: {spec: {template: {spec: {hostPID: true}}}}}
        expect: {state: admitted}

  - name: wrong-old-pods-count
    expect: {state: admitted}
    steps:
      - <<: *break
        expect: {state: admitted}

  - name: wrong-old-refusal-counts
    steps:
      - *break
      - patch: {object: Namespace/app, with: {metadata: {labels: {pod-security.kubernetes.io/enforce: privileged}}}}
        expect: *refused

  - name: wrong-field
    steps:
      - probe: {object: app/Deployment/web, field: .spec.replicas, equals: "2", timeout: 2s}

  - name: wrong-object
    steps:
      - patch: {object: app/Deployment/absent, with: {spec: {replicas: 2}}}
      - expect: {state: admitted}

  - name: wrong-deleted-workload-counts
    expect: {state: admitted}
    steps:
      - delete: {object: app/Deployment/web}
        expect: {state: admitted}
