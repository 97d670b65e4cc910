# yaml-language-server: $schema=../../framework/scenario/scenario.schema.json
apiVersion: gauntlet/v1
kind: Scenario
name: rke2-psp-to-psa
summary: From 1.25, RKE2's CIS mode has Pod Security in the place of PodSecurityPolicy, which used to fill in what a pod left out.
cluster:
  kubernetes: "1.25"
  profile: rke2-cis
deploy:
  - {name: app, manifest: app.yaml, namespace: app}
cases:
  - name: before-the-upgrade
    summary: On 1.24 the policy drops the pod's capabilities for it, and admits it.
    cluster: {kubernetes: "1.24"}
    expect: {state: admitted}
    steps:
      - probe: {object: app/Pod/app-0, field: ".spec.containers[0].securityContext.capabilities.drop[0]", equals: ALL}

  - name: as-reported
    summary: On 1.25 the same manifest is refused for all that it does not say itself.
    expect:
      violations:
        - {source: psa, rule: allowPrivilegeEscalation}
        - {source: psa, rule: capabilities_restricted}
        - {source: psa, rule: runAsNonRoot}
        - {source: psa, rule: seccompProfile_restricted}

  - name: context-added
    summary: The fix. The pod says it all.
    deploy: &fixed
      - name: app
        patches:
          - object: StatefulSet/app
            with:
              spec:
                template:
                  spec:
                    securityContext: {runAsNonRoot: true, seccompProfile: {type: RuntimeDefault}}
                    containers:
                      - name: app
                        securityContext: {allowPrivilegeEscalation: false, capabilities: {drop: [ALL]}}
    expect: {state: admitted}

  - name: fixed-too-early
    summary: The fix cannot go first. RKE2's PodSecurityPolicy allows no seccomp profile.
    cluster: {kubernetes: "1.24"}
    deploy: *fixed
    expect:
      violations: [{source: psp, rule: seccomp}]
