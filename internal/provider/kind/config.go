package kind

import (
	"crypto/rand"
	"encoding/json"
	"fmt"
	"maps"
	"strings"

	"sigs.k8s.io/kind/pkg/apis/config/v1alpha4"
)

const (
	podSubnet = "10.244.0.0/16"
	// kubeadmConfig is where kind writes the patched configuration on each node.
	kubeadmConfig = "/kind/kubeadm.conf"
	patchDir      = "/etc/gauntlet/patches"
	// CoreDNS fails its first probe if kube-proxy is not there yet, and the next would come ten seconds later.
	quickDNSProbePatch = "spec: {template: {spec: {containers: [{name: coredns, readinessProbe: {periodSeconds: 1, failureThreshold: 30}}]}}}"
)

// fields are a part of a configuration file.
type fields = map[string]any

func (c *kindCluster) kindConfig() (*v1alpha4.Cluster, error) {
	// Mask this unit, which would write the image's sysctls to the host's kernel when the node boots.
	masked := []v1alpha4.Mount{{HostPath: "/dev/null", ContainerPath: "/usr/lib/systemd/system/systemd-sysctl.service", Readonly: true}}
	config := &v1alpha4.Cluster{
		Networking: v1alpha4.Networking{PodSubnet: podSubnet},
		Nodes:      []v1alpha4.Node{{Role: v1alpha4.ControlPlaneRole, Image: c.image.reference, ExtraMounts: masked}},
	}
	for range c.spec.Profile.Nodes.Workers {
		config.Nodes = append(config.Nodes, v1alpha4.Node{Role: v1alpha4.WorkerRole, Image: c.image.reference, ExtraMounts: masked})
	}
	for _, patch := range c.kubeadmPatches() {
		encoded, err := json.Marshal(patch)
		if err != nil {
			return nil, fmt.Errorf("encoding the %s: %w", patch["kind"], err)
		}
		config.KubeadmConfigPatches = append(config.KubeadmConfigPatches, string(encoded))
	}
	return config, nil
}

// kubeadmPatches returns the patches to kubeadm's configuration. They have no apiVersion, because kind silently drops a patch
// whose version differs from the one that it chose.
func (c *kindCluster) kubeadmPatches() []fields {
	kubelet := fields{"kind": "KubeletConfiguration", "tlsCertFile": kubeletCertFile, "tlsPrivateKeyFile": kubeletKeyFile}
	// The kubelet updates a mounted Secret only when it syncs the pod. The default, a minute, makes a waiting program back off.
	kubelet["syncFrequency"] = "10s"
	maps.Copy(kubelet, c.components().Kubelet)
	proxy := fields{
		"kind": "KubeProxyConfiguration",
		// Zero leaves each setting alone. The size of the table belongs to the whole kernel.
		"conntrack": fields{"maxPerCore": 0, "tcpEstablishedTimeout": "0s", "tcpCloseWaitTimeout": "0s"},
	}
	if c.image.kubernetes.AtLeast(1, 35, 0) {
		kubelet["failCgroupV1"] = false
	}
	clusterConfig := fields{"kind": "ClusterConfiguration"}
	// kubeadm would spend four seconds on RSA keys. Later releases have no such gate.
	if c.image.kubernetes.AtLeast(1, 29, 0) && !c.image.kubernetes.AtLeast(1, 36, 0) {
		clusterConfig["featureGates"] = map[string]bool{"PublicKeysECDSA": true}
	}
	initConfig := fields{
		"kind": "InitConfiguration",
		// kind's own token is public, and the nodes share their network with other clusters.
		"bootstrapTokens":  []fields{{"token": c.joinToken}},
		"nodeRegistration": fields{"taints": []fields{}},
	}
	if c.image.kubernetes.AtLeast(1, 31, 0) {
		initConfig["patches"] = fields{"directory": patchDir}
	}
	return []fields{kubelet, proxy, clusterConfig, initConfig, {
		"kind": "JoinConfiguration",
		// Discovery by token is an anonymous request, which a hardened API server refuses.
		"discovery": fields{"bootstrapToken": nil, "file": fields{"kubeConfigPath": joinKubeconfig}, "tlsBootstrapToken": c.joinToken},
	}}
}

// newJoinToken returns a random token in the form that kubeadm requires.
func newJoinToken() string {
	text := strings.ToLower(rand.Text())
	return text[:6] + "." + text[6:22]
}
