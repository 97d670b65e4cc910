apiVersion: gauntlet/v1
kind: Scenario
name: scc
cluster: {kubernetes: "1.30", profile: [openshift-4, restricted], exemptNamespaces: [free]}
deploy:
  - name: app
    manifest: stateful-set.yaml
    namespace: app
    patches: [{object: StatefulSet/w, with: {spec: {template: {spec: {securityContext: {runAsUser: 1000}}}}}}]
cases:
  - name: filled-in
    summary: Pod Security sees the pod as the SCC has made it.
    deploy: [{name: app, patches: []}]
    expect: &admitted {state: admitted}
    steps:
      - probe: {object: app/Pod/w-0, field: '.metadata.annotations.openshift\.io/scc', equals: restricted-v2}
  - name: by-user
    deploy:
      - {manifest: own-scc.yaml, patches: [{object: SecurityContextConstraints/own, with: {users: ["system:serviceaccount:app:default"]}}]}
    expect: *admitted
  - name: by-group
    deploy:
      - {manifest: own-scc.yaml, patches: [{object: SecurityContextConstraints/own, with: {groups: ["system:serviceaccounts:app"]}}]}
    expect: *admitted
  - name: refused
    expect: &refused {violations: [{source: scc, rule: runAsUser}]}
  - name: by-another-group
    deploy:
      - {manifest: own-scc.yaml, patches: [{object: SecurityContextConstraints/own, with: {groups: ["system:serviceaccounts:other"]}}]}
    expect: *refused
  - name: own-range
    deploy: [{name: app, namespace: ranged}, {manifest: own-range.yaml}]
    expect: *admitted
  - name: exempt
    deploy: [{name: app, namespace: free}]
    expect: *admitted
  - name: malformed-scc
    deploy: [{manifest: own-scc.yaml}]
    expect: *refused
    steps:
      - patch: {object: SecurityContextConstraints/own, with: {runAsUser: {type: Any}}}
        expect: *refused
  - name: malformed-range
    expect: *refused
    steps:
      - patch: {object: Namespace/app, with: {metadata: {annotations: {openshift.io/sa.scc.uid-range: many}}}}
        expect: *refused
