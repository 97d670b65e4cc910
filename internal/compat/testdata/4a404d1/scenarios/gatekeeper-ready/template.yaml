apiVersion: templates.gatekeeper.sh/v1
kind: ConstraintTemplate
metadata: {name: requiredowner}
spec:
  crd:
    spec:
      names: {kind: RequiredOwner}
  targets:
    - target: admission.k8s.gatekeeper.sh
      rego: |
        package requiredowner

        violation[{"msg": "the label owner is missing"}] {
          not input.review.object.metadata.labels.owner
        }
