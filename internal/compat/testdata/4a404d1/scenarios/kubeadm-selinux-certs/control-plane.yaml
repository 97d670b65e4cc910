# A control plane laid out as kubeadm's is, with only the flags that it needs to become ready.
apiVersion: v1
kind: Pod
metadata: {name: kube-apiserver}
spec:
  hostNetwork: true
  terminationGracePeriodSeconds: 1
  containers:
    - name: kube-apiserver
      image: gauntlet.invalid/kube-apiserver:guest
      env:
        - {name: ADDRESS, valueFrom: {fieldRef: {fieldPath: status.hostIP}}}
      args:
        - --advertise-address=$(ADDRESS)
        - --etcd-servers=http://127.0.0.1:2379
        - --service-account-issuer=https://kubernetes.default.svc
        - --service-account-key-file=/etc/kubernetes/pki/sa.key
        - --service-account-signing-key-file=/etc/kubernetes/pki/sa.key
        - --service-cluster-ip-range=10.97.0.0/24
        - --tls-cert-file=/etc/kubernetes/pki/apiserver.crt
        - --tls-private-key-file=/etc/kubernetes/pki/apiserver.crt
        # An emulated node takes long over RBAC's roles and the caches.
        - --token-auth-file=/etc/kubernetes/pki/tokens.csv
        - --watch-cache=false
      readinessProbe:
        httpGet: {scheme: HTTPS, port: 6443, path: /readyz, httpHeaders: [{name: Authorization, value: Bearer probe}]}
        periodSeconds: 2
        timeoutSeconds: 15
      volumeMounts:
        - {name: certificates, mountPath: /etc/kubernetes/pki, readOnly: true}
  volumes:
    - {name: certificates, hostPath: {path: /etc/kubernetes/pki}}
---
apiVersion: v1
kind: Pod
metadata: {name: etcd}
spec:
  hostNetwork: true
  terminationGracePeriodSeconds: 1
  containers:
    - name: etcd
      image: gauntlet.invalid/etcd:guest
      args: [--data-dir=/var/lib/etcd, --unsafe-no-fsync]
      volumeMounts:
        - {name: data, mountPath: /var/lib/etcd}
  volumes:
    - {name: data, emptyDir: {}}
