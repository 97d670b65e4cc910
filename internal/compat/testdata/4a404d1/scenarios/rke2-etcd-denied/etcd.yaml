# etcd as RKE2 runs it with a CIS profile and selinux: true.
apiVersion: v1
kind: Pod
metadata: {name: etcd}
spec:
  hostNetwork: true
  terminationGracePeriodSeconds: 1
  securityContext:
    runAsUser: 976
    runAsGroup: 976
    seLinuxOptions: {type: rke2_service_db_t}
  containers:
    - name: etcd
      image: gauntlet.invalid/etcd:guest
      args: [--config-file=/var/lib/rancher/rke2/server/db/etcd/config]
      readinessProbe:
        httpGet: {host: 127.0.0.1, port: 2381, path: /health}
        periodSeconds: 2
        timeoutSeconds: 15
      volumeMounts:
        - {name: data, mountPath: /var/lib/rancher/rke2/server/db/etcd}
  volumes:
    - {name: data, hostPath: {path: /var/lib/rancher/rke2/server/db/etcd}}
