apiVersion: v1
kind: Namespace
metadata:
  name: gatekeeper-system
  annotations:
    openshift.io/sa.scc.uid-range: 1000220000/10000
    openshift.io/sa.scc.mcs: s0:c15,c5
