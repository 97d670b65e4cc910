# The part of the double that runs Kubernetes.
pki=/etc/kubernetes/pki kubeadm_config=$data/kubeadm.yaml socket=/run/k3s/containerd/containerd.sock
address=$(ip -4 -oneline address show dev eth0 | awk '{ sub("/.*", "", $4); print $4 }')
server=$(setting server) etcd_address=$address
has_etcd= has_api=
[[ $mode == agent || $(setting disable-etcd) ]] || has_etcd=1
[[ $mode == agent || $(setting disable-apiserver) ]] || has_api=1

phase() {
  kubeadm init phase "$@" --config $kubeadm_config
}

start_node() {
  mkdir -p $data/agent/{logs,pod-manifests} $data/server/logs $data/patches $pki /etc/cni/net.d
  echo 1 >/proc/sys/net/ipv4/ip_forward
  HTTP_PROXY=${CONTAINERD_HTTP_PROXY-} HTTPS_PROXY=${CONTAINERD_HTTPS_PROXY-} containerd --address $socket 2>>$data/agent/logs/containerd.log &
  [[ -z $server ]] || join
  write_kubeadm_config
  [[ $server ]] || found
  rm -f /etc/kubernetes/kubelet.conf
  phase kubeconfig kubelet
  sed -i 's#server: .*#server: https://control-plane.invalid:6443#' /etc/kubernetes/kubelet.conf
  [[ -z $has_etcd ]] || write_etcd
  [[ -z $has_api ]] || write_control_plane
  until ctr --address $socket version &>/dev/null; do sleep 0.2; done
  import_images
  start_kubelet
  [[ $mode == agent ]] || systemctl start rke2-supervisor.socket
  [[ -z $has_api || -e $etc/rke2.yaml ]] || install_add_ons
}

# As in RKE2, every start imports them, unless there is a file in which to remember that.
import_images() {
  local cache=$data/agent/images/.cache.json
  [[ ! -s $cache ]] || return 0
  ctr --address $socket --namespace k8s.io images import /kind/images.tar >/dev/null
  echo 'level=info msg="Imported images"'
  [[ ! -e $cache ]] || echo '{}' >$cache
}

found() {
  for authority in ca etcd-ca front-proxy-ca sa; do phase certs $authority; done
  $share/name-control-plane "$address"
}

# join gets the authorities from the first node, and tells it where the control plane is.
join() {
  etcd_address=${server#https://}
  etcd_address=${etcd_address%:*}
  exec {link}<>"/dev/tcp/$etcd_address/${server##*:}"
  echo "$(setting token) ${has_api:+$address}" >&$link
  tar --extract --directory / <&$link || fatal "failed to get CA certs"
  exec {link}>&-
  $share/name-control-plane "$(<$pki/control-plane)"
}

write_admission() {
  local level=privileged
  [[ -z $profile ]] || level=restricted
  cat >$etc/rke2-pss.yaml <<YAML
---
{apiVersion: apiserver.config.k8s.io/v1, kind: AdmissionConfiguration, plugins: [{name: PodSecurity, configuration: {
  apiVersion: pod-security.admission.config.k8s.io/v1, kind: PodSecurityConfiguration,
  defaults: {enforce: $level, audit: $level, warn: $level},
  exemptions: {namespaces: [kube-system, cis-operator-system, tigera-operator]}}}]}
YAML
  printf -- '---\n{apiVersion: audit.k8s.io/v1, kind: Policy, rules: [{level: None}]}' >$etc/audit-policy.yaml
  [[ -e $etc/encryption.yaml ]] || cat >$etc/encryption.yaml <<YAML
---
{apiVersion: apiserver.config.k8s.io/v1, kind: EncryptionConfiguration, resources: [{resources: [secrets],
  providers: [{aescbc: {keys: [{name: key, secret: "$(head -c 32 /dev/urandom | base64)"}]}}]}]}
YAML
}

write_kubeadm_config() {
  local admission
  admission=$(setting pod-security-admission-config-file)
  cat >$kubeadm_config <<YAML
apiVersion: kubeadm.k8s.io/v1beta4
kind: InitConfiguration
localAPIEndpoint: {advertiseAddress: $address}
nodeRegistration: {criSocket: "unix://$socket"}
patches: {directory: $data/patches}
---
apiVersion: kubeadm.k8s.io/v1beta4
kind: ClusterConfiguration
kubernetesVersion: $(</kind/version)
controlPlaneEndpoint: control-plane.invalid:6443
networking: {podSubnet: 10.42.0.0/16}
apiServer:
  certSANs: [127.0.0.1]
  extraVolumes:
    - {name: settings, hostPath: $etc, mountPath: $etc, readOnly: true}
    - {name: logs, hostPath: $data/server/logs, mountPath: $data/server/logs}
  extraArgs:
    - {name: etcd-servers, value: "https://$etcd_address:2379"}
    - {name: anonymous-auth, value: "false"}
    - {name: admission-control-config-file, value: ${admission:-$etc/rke2-pss.yaml}}
    - {name: encryption-provider-config, value: $etc/encryption.yaml}
    - {name: audit-policy-file, value: $etc/audit-policy.yaml}
    - {name: audit-log-path, value: $data/server/logs/audit.log}
# A new value replaces their pods, which then wait to be elected, like RKE2's when they have lost their lease.
controllerManager: {extraEnvs: [{name: STARTED, value: "$EPOCHSECONDS"}]}
scheduler: {extraEnvs: [{name: STARTED, value: "$EPOCHSECONDS"}]}
---
apiVersion: kubeproxy.config.k8s.io/v1alpha1
kind: KubeProxyConfiguration
conntrack: {maxPerCore: 0, tcpEstablishedTimeout: 0s, tcpCloseWaitTimeout: 0s}
YAML
}

write_etcd() {
  local db=$data/server/db/etcd security
  phase certs etcd-server
  mkdir -p $db
  security="{cert-file: $pki/etcd/server.crt, key-file: $pki/etcd/server.key, trusted-ca-file: $pki/etcd/ca.crt, client-cert-auth: true}"
  cat >$db/config <<YAML
data-dir: $db
listen-client-urls: https://$address:2379
advertise-client-urls: https://$address:2379
client-transport-security: $security
peer-transport-security: $security
YAML
  cat >$data/agent/pod-manifests/etcd.yaml <<YAML
---
{apiVersion: v1, kind: Pod, metadata: {name: etcd, namespace: kube-system}, spec: {hostNetwork: true,
  volumes: [{name: db, hostPath: {path: $db}}, {name: pki, hostPath: {path: $pki}}],
  containers: [{name: etcd, image: "$(kubeadm config images list --config $kubeadm_config | grep /etcd:)", command: [etcd, --config-file=$db/config],
    volumeMounts: [{name: db, mountPath: $db}, {name: pki, mountPath: $pki}]}]}}
YAML
}

write_control_plane() {
  write_admission
  for certificate in apiserver apiserver-kubelet-client apiserver-etcd-client front-proxy-client; do phase certs $certificate; done
  for user in admin super-admin controller-manager scheduler; do phase kubeconfig $user; done
  # The probes are anonymous requests.
  printf -- '---\n{spec: {containers: [{name: kube-apiserver, livenessProbe: null, readinessProbe: null, startupProbe: null}]}}' >$data/patches/kube-apiserver.yaml
  phase control-plane all
}

start_kubelet() {
  local protects=false
  [[ -z $profile ]] || protects=true
  cat >$data/kubelet.yaml <<YAML
---
{apiVersion: kubelet.config.k8s.io/v1beta1, kind: KubeletConfiguration, staticPodPath: $data/agent/pod-manifests,
  containerRuntimeEndpoint: "unix://$socket", authentication: {x509: {clientCAFile: $pki/ca.crt}}, protectKernelDefaults: $protects,
  clusterDNS: [10.96.0.10], clusterDomain: cluster.local, failSwapOn: false, evictionHard: {nodefs.available: 5%, imagefs.available: 5%}}
YAML
  keep_kubelet_running &
}

# As in RKE2, a kubelet that ends is only logged, and started again.
keep_kubelet_running() {
  local arguments driver=cgroupfs
  [[ -z ${INVOCATION_ID-} ]] || driver=systemd
  mapfile -t arguments < <(setting kubelet-arg)
  trap 'kill $! || true; exit' TERM
  echo "level=info msg=\"Running kubelet --cgroup-driver=$driver ${arguments[*]/#/--}\""
  while true; do
    kubelet --config $data/kubelet.yaml --kubeconfig /etc/kubernetes/kubelet.conf --node-ip "$address" --cgroup-driver $driver \
      --cgroup-root / --oom-score-adj 0 --register-with-taints "$(setting node-taint)" "${arguments[@]/#/--}" 2>>$data/agent/logs/kubelet.log &
    wait $! || echo "level=error msg=\"Kubelet exited: exit status $?\"" >&2
    sleep 1
  done
}

install_add_ons() {
  export KUBECONFIG=/etc/kubernetes/super-admin.conf
  until kubectl get serviceaccount default &>/dev/null; do sleep 0.5; done
  [[ -z $profile ]] || kubectl patch serviceaccount default --patch '{"automountServiceAccountToken": false}'
  # From 1.36 kubeadm puts the API server in no group that may call a kubelet.
  kubectl create clusterrolebinding kubelet-client --clusterrole system:kubelet-api-admin --user kube-apiserver-kubelet-client
  phase addon all
  sed 's#{{ .PodSubnet }}#10.42.0.0/16#' /kind/manifests/default-cni.yaml | kubectl apply --filename -
  cp $KUBECONFIG $etc/rke2.yaml
}
