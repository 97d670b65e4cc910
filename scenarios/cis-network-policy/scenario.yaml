# yaml-language-server: $schema=../../internal/input/scenariofile/scenario.schema.json
apiVersion: gauntlet/v1
kind: Scenario
name: cis-network-policy
summary: RKE2's CIS mode lets no other namespace reach a pod in default, and nothing logs the connections that it drops.
cluster:
  profile: rke2-cis
deploy:
  - manifest: app.yaml
cases:
  - name: as-reported
    summary: The client in team never gets ready, since it cannot reach the Service web.
    expect:
      violations:
        - source: network
          rule: default-network-policy
          workload: team/Deployment/client
          message: TCP port 8080 from team/Deployment/client (app=client) to default/Deployment/web

  - name: allowed
    summary: The fix. One more policy lets that client reach that port.
    deploy:
      - manifest: allow-client.yaml
      - manifest: app.yaml
    expect: {state: ready}
