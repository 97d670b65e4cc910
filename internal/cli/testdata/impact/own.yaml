# The webhook of the test gives every pod of this namespace a privileged container.
{apiVersion: v1, kind: Namespace, metadata: {name: meshed, labels: {mesh: "on"}}}
---
{apiVersion: v1, kind: Namespace, metadata: {name: lenient, labels: {pod-security.kubernetes.io/enforce: baseline}}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: web, namespace: meshed}
spec:
  replicas: 3
  selector: {matchLabels: {app: web}}
  template:
    metadata: {labels: {app: web}}
    spec:
      containers:
        - name: app
          image: example.invalid/app:1
          env: [{name: PASSWORD, value: hunter2-of-the-pod}]
          securityContext: {runAsNonRoot: true, allowPrivilegeEscalation: false, capabilities: {drop: [ALL]}, seccompProfile: {type: RuntimeDefault}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: idle, namespace: shop}
spec:
  replicas: 0
  selector: {matchLabels: {app: idle}}
  template:
    metadata: {labels: {app: idle}}
    spec: {containers: [{name: app, image: example.invalid/app:1}]}
---
apiVersion: batch/v1
kind: CronJob
metadata: {name: backup, namespace: shop}
spec:
  schedule: "0 3 * * *"
  suspend: true
  jobTemplate:
    spec:
      template:
        spec:
          restartPolicy: Never
          containers: [{name: backup, image: example.invalid/backup:1}]
          volumes: [{name: disk, hostPath: {path: /var/lib}}]
---
apiVersion: apps/v1
kind: StatefulSet
metadata: {name: cache, namespace: lenient}
spec:
  serviceName: cache
  selector: {matchLabels: {app: cache}}
  template:
    metadata: {labels: {app: cache}}
    spec: {containers: [{name: cache, image: example.invalid/cache:1}]}
---
# The test gives this one a template that meets restricted, so that what is written here is an old revision.
apiVersion: apps/v1
kind: Deployment
metadata: {name: mended, namespace: tidy}
spec:
  strategy: {type: Recreate}
  selector: {matchLabels: {app: mended}}
  template:
    metadata: {labels: {app: mended}}
    spec: {containers: [{name: app, image: example.invalid/app:1, securityContext: {privileged: true}}]}
---
# The test marks this one as finished.
{apiVersion: v1, kind: Pod, metadata: {name: finished, namespace: tidy}, spec: {hostPID: true, containers: [{name: app, image: example.invalid/app:1}]}}
---
{apiVersion: v1, kind: Secret, metadata: {name: login, namespace: tidy}, stringData: {password: hunter2-of-the-secret}}
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: databases.example.com}
spec:
  group: example.com
  scope: Namespaced
  names: {kind: Database, plural: databases}
  versions: [{name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object}}}]
---
{apiVersion: example.com/v1, kind: Database, metadata: {name: orders, namespace: data}}
