apiVersion: gauntlet/v1
kind: Scenario
name: vap
cluster: {kubernetes: "1.30", profile: baseline}
deploy: [{name: app, manifest: stateful-set.yaml, namespace: app}]
cases:
  - name: deployed
    deploy:
      - manifest: vap.yaml
        patches:
          - &no-parameter
            object: ValidatingAdmissionPolicy/own-images
            with: {spec: {paramKind: null, validations: [{expression: "false"}]}}
    expect: &refused {violations: [{source: vap, rule: own-images}]}
  - name: only-warns
    summary: The policy of the case before must be gone.
    deploy:
      - manifest: vap.yaml
        patches: [*no-parameter, {object: ValidatingAdmissionPolicyBinding/own-images, with: {spec: {validationActions: [Warn]}}}]
    expect: &admitted {state: admitted}
    steps:
      - patch: {object: ValidatingAdmissionPolicyBinding/own-images, with: {spec: {validationActions: [Deny]}}}
      - delete: {podsOf: app/StatefulSet/w}
        expect: *refused
  - name: idle
    acceptUnchecked: [ValidatingAdmissionPolicyBinding/own-images]
    deploy:
      - manifest: vap.yaml
        patches:
          - *no-parameter
          - {object: ValidatingAdmissionPolicyBinding/own-images, with: {spec: {policyName: other}}}
          - object: ValidatingAdmissionPolicy/own-images
            with: [{op: replace, path: /spec/matchConstraints/resourceRules/0/resources, value: [pod, pods/exec, namespaces]}]
    expect: *admitted
  - name: with-a-parameter
    deploy: [{manifest: vap.yaml}]
    expect: *refused
  - name: with-another-parameter
    summary: A server that had run the case before would still see that one's parameter.
    deploy:
      - {manifest: vap.yaml, patches: [{object: default/ConfigMap/own-images, with: {data: {prefix: gauntlet.invalid/}}}]}
    expect: *admitted
  - name: in-the-profile
    cluster: &with-policies {policies: vap.yaml}
    expect: *refused
  - name: met
    cluster: *with-policies
    deploy:
      - name: app
        patches: [{object: StatefulSet/w, with: {spec: {template: {spec: {containers: [{name: main, image: registry.example/w}]}}}}}]
    expect: *admitted
  - name: hidden
    cluster: *with-policies
    deploy:
      - {name: app, patches: [{object: StatefulSet/w, with: {spec: {template: {spec: {hostPID: true}}}}}]}
    expect: {violations: [{source: psa, rule: hostNamespaces}]}
  - name: loosened
    summary: This changes the profile's own parameter, so it must run alone.
    cluster: *with-policies
    deploy: [{name: app, namespace: other}]
    expect: *refused
    steps:
      - patch: {object: default/ConfigMap/own-images, with: {data: {prefix: gauntlet.invalid/}}}
        expect: *admitted
