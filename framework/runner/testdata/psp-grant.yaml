apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {name: unrestricted}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: system-unrestricted-psp-role}
subjects: [{kind: ServiceAccount, name: own}]
