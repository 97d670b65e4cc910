# The custom object comes before its definition, and the webhook would refuse every pod if it were installed.
apiVersion: example.com/v1
kind: Widget
metadata: {name: w, finalizers: [example.com/never]}
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata: {name: closed}
webhooks:
  - name: closed.example.com
    admissionReviewVersions: [v1]
    sideEffects: None
    failurePolicy: Fail
    clientConfig: {service: {name: absent, namespace: app}}
    rules: [{apiGroups: [""], apiVersions: [v1], operations: [CREATE], resources: [pods]}]
---
apiVersion: v1
kind: Pod
metadata: {name: operator}
spec:
  priorityClassName: operators
  containers: [{name: main, image: registry.example/w:1}]
---
apiVersion: scheduling.k8s.io/v1
kind: PriorityClass
metadata: {name: operators}
value: 10
---
apiVersion: v1
kind: Secret
metadata: {name: token}
stringData: {token: planted-secret}
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: widgets.example.com}
spec:
  group: example.com
  scope: Namespaced
  names: {kind: Widget, plural: widgets}
  versions: [{name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object}}}]
