apiVersion: fleet.cattle.io/v1alpha1
kind: Bundle
metadata:
  name: greeting
  namespace: fleet-local
spec:
  defaultNamespace: greeting
  targets:
    - clusterName: local
  resources:
    - name: greeting.yaml
      content: |
        apiVersion: v1
        kind: ConfigMap
        metadata:
          name: greeting
        data:
          from: fleet
