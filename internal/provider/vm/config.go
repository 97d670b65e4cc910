package vm

import (
	"embed"
	"errors"
	"net"
	"strings"
	"text/template"

	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	"sigs.k8s.io/yaml"

	"github.com/gauntlet-e2e/gauntlet/framework/profile"
	"github.com/gauntlet-e2e/gauntlet/internal/kube"
	"github.com/gauntlet-e2e/gauntlet/internal/provider/bake"
	"github.com/gauntlet-e2e/gauntlet/internal/provider/nodes"
)

//go:embed config
var files embed.FS

const (
	configDir         = "/etc/gauntlet/"
	kubeletConfigFile = configDir + "kubelet.yaml"
	proxyConfigFile   = configDir + "kube-proxy.yaml"
	dnsConfigFile     = configDir + "Corefile"
	runtimeSocket     = "/run/containerd/containerd.sock"
)

func kubeconfigFile(program string) string {
	return configDir + program + ".kubeconfig"
}

// nodeFiles returns the settings and credentials of the node's services.
func (c *vmCluster) nodeFiles() (nodes.Files, error) {
	written, err := c.settings()
	if err != nil {
		return nil, err
	}
	authority := c.plane.Authority()
	serving, err := authority.IssueServer(nodeName, nodeAddress)
	written[configDir+"ca.crt"] = string(authority.PEM())
	written[configDir+"kubelet.pem"] = string(serving.PEM())

	faults := []error{err}
	for program, identity := range map[string][]string{
		"kubelet":    {"system:node:" + nodeName, "system:nodes"},
		"kube-proxy": {"system:kube-proxy"},
		// No built-in role lets it read just Services and namespaces. The enforcer of network policies shares it.
		"coredns": {"coredns", "system:masters"},
	} {
		client, issueErr := authority.Issue(identity[0], identity[1:]...)
		kubeconfig, err := clientcmd.Write(kube.Kubeconfig(nodeName, &rest.Config{
			Host:            "https://" + net.JoinHostPort(nodeAddress, c.plane.Port()),
			TLSClientConfig: rest.TLSClientConfig{CAData: authority.PEM(), CertData: client.Cert, KeyData: client.Key},
		}))
		written[kubeconfigFile(program)] = string(kubeconfig)
		faults = append(faults, issueErr, err)
	}
	return written, errors.Join(faults...)
}

func (c *vmCluster) settings() (nodes.Files, error) {
	templates, err := template.ParseFS(files, "config/*")
	if err != nil {
		return nil, err
	}
	values := struct {
		Address, PodRange, PauseImage string
		SELinux, Network              bool
	}{nodeAddress, podRange, bake.PauseImage, c.spec.Profile.Has(profile.SELinux), c.network}
	written := nodes.Files{"/etc/resolv.conf": ""}
	for path, name := range map[string]string{
		"/etc/containerd/config.toml": "containerd.toml", "/etc/cni/net.d/pods.conflist": "pods.conflist",
		kubeletConfigFile: "kubelet.yaml", proxyConfigFile: "kube-proxy.yaml", dnsConfigFile: "Corefile",
	} {
		var text strings.Builder
		if err := templates.ExecuteTemplate(&text, name+".tmpl", values); err != nil {
			return nil, err
		}
		written[path] = text.String()
	}
	if hardened := c.spec.Profile.Components(c.spec.Kubernetes, profile.APIServerFiles{}).Kubelet; len(hardened) > 0 {
		more, err := yaml.Marshal(hardened)
		written[kubeletConfigFile] += string(more)
		return written, err
	}
	return written, nil
}
