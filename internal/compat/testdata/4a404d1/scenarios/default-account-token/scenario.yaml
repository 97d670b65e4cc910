# yaml-language-server: $schema=../../framework/scenario/scenario.schema.json
apiVersion: gauntlet/v1
kind: Scenario
name: default-account-token
summary: Under the CIS benchmark the default service account mounts no token, so a client of the API that relies on it never gets ready.
cluster:
  profile: [cis, restricted]
deploy:
  - manifest: app.yaml
    namespace: default
cases:
  - name: as-reported
    summary: Nothing refuses the pod. It runs, finds no token, and stays unready.
    expect: {state: admitted}
    steps:
      - &no-token
        probe: {object: default/Deployment/api-client, log: "serviceaccount/token: No such file or directory"}
      - probe: {object: default/Deployment/api-client, field: '.status.conditions[?(@.type=="Available")].status', equals: "False"}

  - name: own-account
    summary: The fix. The pod gets a service account of its own.
    steps:
      - *no-token
      - deploy: [{manifest: account.yaml, namespace: default}]
      - patch:
          object: default/Deployment/api-client
          with: {spec: {template: {spec: {serviceAccountName: api-client}}}}
        expect: {state: ready}
