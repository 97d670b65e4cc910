# kind fills in the subnet when it finds these words: would you kindly template this file
apiVersion: v1
kind: ServiceAccount
metadata: {name: pod-network, namespace: kube-system}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: pod-network}
rules:
  - {apiGroups: [""], resources: [nodes, pods, namespaces], verbs: [list, watch]}
  - {apiGroups: [networking.k8s.io], resources: [networkpolicies], verbs: [list, watch]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: pod-network}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: pod-network}
subjects:
  - {kind: ServiceAccount, name: pod-network, namespace: kube-system}
---
apiVersion: apps/v1
kind: DaemonSet
metadata: {name: pod-network, namespace: kube-system}
spec:
  selector:
    matchLabels: {app: pod-network}
  template:
    metadata:
      labels: {app: pod-network}
    spec:
      hostNetwork: true
      priorityClassName: system-node-critical
      serviceAccountName: pod-network
      automountServiceAccountToken: true
      terminationGracePeriodSeconds: 0
      tolerations:
        - operator: Exists
      containers:
        - name: pod-network
          image: gauntlet.invalid/pause:1
          command: [/kind/bin/pod-network]
          env:
            - {name: POD_SUBNET, value: "{{ .PodSubnet }}"}
            - name: NODE_NAME
              valueFrom:
                fieldRef: {fieldPath: spec.nodeName}
          securityContext:
            runAsUser: 0
            capabilities:
              add: [NET_ADMIN, NET_RAW]
          volumeMounts:
            - {name: scripts, mountPath: /kind/bin, readOnly: true}
            - {name: kubectl, mountPath: /usr/bin/kubectl, readOnly: true}
            - {name: cni, mountPath: /etc/cni/net.d}
            - {name: kube-proxy, mountPath: /etc/kube-proxy, readOnly: true}
        - name: network-policies
          image: gauntlet.invalid/pause:1
          command: [/kind/bin/network-policies, /etc/kube-proxy/kubeconfig.conf, $(NODE_NAME)]
          env:
            - name: NODE_NAME
              valueFrom:
                fieldRef: {fieldPath: spec.nodeName}
          readinessProbe:
            exec: {command: [grep, -q, "^ *100 ", /proc/net/netfilter/nfnetlink_queue]}
            periodSeconds: 1
          securityContext:
            runAsUser: 0
            capabilities:
              add: [NET_ADMIN, SYS_ADMIN]
          volumeMounts:
            - {name: scripts, mountPath: /kind/bin, readOnly: true}
            - {name: kube-proxy, mountPath: /etc/kube-proxy, readOnly: true}
            - {name: nri, mountPath: /var/run/nri}
            - {name: netns, mountPath: /var/run/netns, mountPropagation: HostToContainer}
      volumes:
        # The runtime tells a pod's address here before the pod starts, and so before its status has it.
        - name: nri
          hostPath: {path: /run/nri, type: DirectoryOrCreate}
        - name: netns
          hostPath: {path: /run/netns, type: DirectoryOrCreate}
        - name: scripts
          hostPath: {path: /kind/bin, type: Directory}
        - name: kubectl
          hostPath: {path: /usr/bin/kubectl, type: File}
        - name: cni
          hostPath: {path: /etc/cni/net.d, type: DirectoryOrCreate}
        # Its kubeconfig has the API server's own address, which works before any Service does.
        - name: kube-proxy
          configMap: {name: kube-proxy}
