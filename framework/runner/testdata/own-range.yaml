apiVersion: v1
kind: Namespace
metadata:
  name: ranged
  annotations: {openshift.io/sa.scc.uid-range: 1000/10}
