apiVersion: constraints.gatekeeper.sh/v1beta1
kind: RequiredOwner
metadata: {name: pods-have-an-owner}
spec:
  match:
    namespaces: [team]
    kinds: [{apiGroups: [""], kinds: [Pod]}]
