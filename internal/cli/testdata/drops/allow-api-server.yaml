apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata: {name: api-server, namespace: team}
spec: {podSelector: {}, policyTypes: [Egress], egress: [{ports: [{port: 6443}]}]}
