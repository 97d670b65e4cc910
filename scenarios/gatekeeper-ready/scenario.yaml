# yaml-language-server: $schema=../../internal/input/scenariofile/scenario.schema.json
apiVersion: gauntlet/v1
kind: Scenario
name: gatekeeper-ready
summary: Gatekeeper's own manifest runs on a hardened cluster, and enforces a constraint there.
cluster:
  profile: restricted
deploy:
  - name: gatekeeper
    component: gatekeeper
    version: 3.23.0
cases:
  - name: as-reported
    summary: Its webhook ignores failures, so Ready proves little. It must also refuse one pod and admit another.
    expect: {state: ready}
    steps: &enforces
      - deploy: [{manifest: template.yaml}]
      - probe:
          object: CustomResourceDefinition/requiredowner.constraints.gatekeeper.sh
          field: .status.conditions[?(@.type=="Established")].status
          equals: "True"
      - deploy: [{manifest: constraint.yaml}]
      # Any of the three webhook pods may be asked. The fourth pod is the audit's.
      - probe: {object: RequiredOwner/pods-have-an-owner, field: ".status.byPod[*].enforced", equals: true true true true}
      - deploy: [{manifest: unowned.yaml, namespace: team}]
        expect:
          violations:
            - source: gatekeeper
              rule: pods-have-an-owner
              workload: team/Pod/unowned
              message: the label owner is missing
      - deploy: [{manifest: owned.yaml, namespace: team}]
        expect: {state: ready}

  - name: cis
    summary: The same holds under the CIS benchmark.
    cluster:
      profile: [cis, restricted]
    expect: {state: ready}
    steps: *enforces

  - name: upgraded-and-rolled-back
    summary: Installed from its chart, it still enforces after an upgrade has replaced its pods, and again after a rollback.
    deploy:
      - name: gatekeeper
        component: gatekeeper-chart
        # The chart's hooks need images with kubectl and curl, and enforcement does not depend on them.
        values:
          replicas: 1
          upgradeCRDs: {enabled: false}
          postInstall: {labelNamespace: {enabled: false}, probeWebhook: {enabled: false}}
    expect: {state: ready}
    steps:
      - deploy: [{manifest: template.yaml}]
      - name: Gatekeeper has compiled the template
        assert:
          object: CustomResourceDefinition/requiredowner.constraints.gatekeeper.sh
          has: {status: {conditions: [{type: Established, status: "True"}]}}
      - deploy: [{manifest: constraint.yaml}]
      - &enforced
        name: the webhook's pod and the audit's have the constraint
        assert:
          object: RequiredOwner/pods-have-an-owner
          cel: object.status.byPod.filter(pod, pod.enforced).size() == 2
      - &refused
        name: it refuses a pod with no owner
        deploy: [{manifest: unowned.yaml, namespace: team}]
        expect:
          violations: [{source: gatekeeper, rule: pods-have-an-owner, workload: team/Pod/unowned}]

      - name: upgrade
        deploy: [{name: gatekeeper, values: {logLevel: WARNING}}]
        expect: {state: ready}
      - name: only pods of the upgrade are left
        assert:
          objects: gatekeeper-system/Pod
          selector: gatekeeper.sh/system=yes
          count: 2
          cel: "'--log-level=WARNING' in object.spec.containers[0].args"
      - *enforced
      - *refused

      - name: roll back
        rollback: gatekeeper
        expect: {state: ready}
      - name: no pod of the upgrade is left
        absent:
          objects: gatekeeper-system/Pod
          cel: "'--log-level=WARNING' in object.spec.containers[0].args"
      - *enforced
      - *refused
      - name: its webhook answers a pod in another namespace
        probe:
          object: gatekeeper-system/Service/gatekeeper-webhook-service
          http: {scheme: https, port: 443, path: /v1/admit, from: default}
          matches: '"allowed":\s*false'
      - name: it admits a pod with an owner
        deploy: [{manifest: owned.yaml, namespace: team}]
        expect: {state: ready}

  - name: lower-case-all
    summary: Up to 3.9 the manifest drops "all", which Pod Security does not take for ALL. 1.24 still honors its seccomp annotation.
    cluster:
      kubernetes: "1.24"
    deploy:
      - {name: gatekeeper, version: 3.9.0}
    expect:
      violations:
        - &manager
          source: psa
          rule: capabilities_restricted
          workload: gatekeeper-system/Deployment/gatekeeper-controller-manager
          containers: [manager]
        - {<<: *manager, workload: gatekeeper-system/Deployment/gatekeeper-audit}

  - name: admission
    summary: For a matrix. The manifest of 3.9 does not meet restricted, and later ones do.
    expect:
      - when: {profile: [restricted, rancher-restricted], components: {gatekeeper: "<3.10"}}
        violations: [{source: psa, rule: capabilities_restricted}]
      - state: admitted
