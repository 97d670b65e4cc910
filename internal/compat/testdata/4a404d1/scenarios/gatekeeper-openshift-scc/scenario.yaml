# yaml-language-server: $schema=../../framework/scenario/scenario.schema.json
apiVersion: gauntlet/v1
kind: Scenario
name: gatekeeper-openshift-scc
summary: Gatekeeper names its own uid and a seccomp profile, and OpenShift's default SCC allows neither.
report: https://github.com/open-policy-agent/gatekeeper/issues/790
cluster:
  kubernetes: "1.30"
  profile: openshift-3.11
deploy:
  - {name: gatekeeper, manifest: gatekeeper-3.1.yaml}
cases:
  - name: as-reported
    summary: On OpenShift 3.11 both Deployments' pods are refused, for the uid and for the seccomp annotation.
    deploy:
      - {manifest: reported-range.yaml}
    expect:
      violations:
        - &reported
          source: scc
          rule: runAsUser
          message: >-
            is forbidden: unable to validate against any security context constraint:
            [spec.containers[0].securityContext.securityContext.runAsUser: Invalid value: 1000: must be in the ranges: [1000220000, 1000229999]
            pod.metadata.annotations.container.seccomp.security.alpha.kubernetes.io/manager: Forbidden: seccomp may not be set]
        - {<<: *reported, rule: seccomp, containers: [manager]}

  - name: nonroot-alone
    summary: The right to use nonroot is no fix. It takes the uid, which restricted still refuses, but not the annotation.
    deploy:
      - name: gatekeeper
        patches:
          - &use-nonroot
            object: ClusterRole/gatekeeper-manager-role
            with:
              - op: add
                path: /rules/-
                value: {apiGroups: [security.openshift.io], resources: [securitycontextconstraints], resourceNames: [nonroot], verbs: [use]}
    expect:
      violations:
        # The range that follows is the namespace's, and differs from cluster to cluster.
        - &uid {source: scc, rule: runAsUser, message: "Invalid value: 1000: must be in the ranges: ["}
        - source: scc
          rule: seccomp
          # Once from each of the two SCCs.
          message: "manager: Forbidden: seccomp may not be set pod.metadata.annotations.container.seccomp"

  - name: annotation-dropped
    summary: Dropping the annotation is no fix either. The uid is still refused.
    deploy:
      - name: gatekeeper
        patches:
          - &manager-without-annotation
            object: Deployment/gatekeeper-controller-manager
            with: [{op: remove, path: /spec/template/metadata/annotations}]
          - &audit-without-annotation {<<: *manager-without-annotation, object: Deployment/gatekeeper-audit}
    expect:
      violations: [*uid]

  - name: nonroot-and-annotation-dropped
    summary: The fix that needs no change to an SCC. It takes both.
    deploy:
      - {name: gatekeeper, patches: [*use-nonroot, *manager-without-annotation, *audit-without-annotation]}
    expect: {state: admitted}

  - name: nonroot-with-seccomp
    summary: The report's workaround. An administrator lets nonroot allow the profile.
    deploy:
      - {name: gatekeeper, patches: [*use-nonroot]}
    expect: &both
      violations:
        - *uid
        - {source: scc, rule: seccomp, containers: [manager], message: "Forbidden: seccomp may not be set"}
    steps:
      - patch: {object: SecurityContextConstraints/nonroot, with: {seccompProfiles: [runtime/default]}}
        expect: {state: admitted}

  - name: today
    summary: On OpenShift 4.17, restricted-v2 allows the profile of today's manifest, and still refuses its uid.
    cluster: &openshift-4 {profile: openshift-4}
    deploy:
      - &today {name: gatekeeper, manifest: gatekeeper-3.23.yaml}
    expect:
      violations: [*uid]

  - name: today-anyuid
    summary: Gatekeeper's own advice is no fix. anyuid allows no seccomp profile, and there is no annotation left to drop.
    cluster: *openshift-4
    deploy:
      - <<: *today
        patches:
          - object: Role/gatekeeper-manager-role
            with:
              - op: add
                path: /rules/-
                value: {apiGroups: [security.openshift.io], resources: [securitycontextconstraints], resourceNames: [anyuid], verbs: [use]}
    expect: *both

  - name: today-nonroot-v2
    summary: The fix for today. The service account may use nonroot-v2.
    cluster: *openshift-4
    deploy:
      - *today
      - {manifest: use-nonroot-v2.yaml}
    expect: {state: admitted}
