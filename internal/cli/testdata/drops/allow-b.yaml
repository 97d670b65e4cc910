apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata: {name: b-to-web, namespace: default}
spec:
  podSelector: {matchLabels: {app: web}}
  ingress: [{from: [{namespaceSelector: {}, podSelector: {matchLabels: {app: b}}}]}]
