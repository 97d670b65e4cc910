# yaml-language-server: $schema=../../internal/input/scenariofile/scenario.schema.json
apiVersion: gauntlet/v1
kind: Scenario
name: rke2-cis-profile-name
summary: The name of RKE2's CIS profile changes between releases, and RKE2 ends at once on a name that it does not have.
report: https://github.com/rancher/rancher/issues/39148
cluster:
  rke2:
    version: v1.25.5+rke2r2
    preferReal: true
cases:
  - name: as-reported
    summary: The name that was right up to 1.24 is refused by 1.25.
    cluster:
      rke2:
        config: {profile: cis-1.6}
    expect:
      violations:
        - {source: cis, rule: profile, message: invalid value provided for --profile flag}

  - name: cis-1.23
    summary: The fix. With the name of this release, RKE2 starts in CIS mode.
    cluster:
      rke2:
        config: {profile: cis-1.23}
    deploy: &app
      - {manifest: ../rke2-cis-host/app.yaml, namespace: app}
    expect: {state: admitted}

  - name: cis-too-early
    summary: Today's name came with 1.25.15.
    cluster:
      rke2:
        config: {profile: cis}
    expect:
      violations:
        - {source: cis, rule: profile, message: invalid value provided for --profile flag}

  - name: upgraded-to-1.30
    summary: The fix stops working in 1.30.
    cluster:
      rke2:
        version: v1.30.3+rke2r1
        config: {profile: cis-1.23}
    expect:
      violations:
        - {source: cis, rule: profile, message: cis-1.23 profile is deprecated}

  - name: cis
    summary: The name that every later release has.
    cluster:
      rke2:
        version: v1.30.3+rke2r1
        config: {profile: cis}
    deploy: *app
    expect: {state: admitted}
