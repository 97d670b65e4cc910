package rke2

import (
	"context"
	"fmt"
	"maps"
	"net"
	"slices"
	"strconv"
	"strings"

	"sigs.k8s.io/yaml"

	"github.com/gauntlet-e2e/gauntlet/framework/profile"
	"github.com/gauntlet-e2e/gauntlet/internal/product/rke2config"
	"github.com/gauntlet-e2e/gauntlet/internal/provider/nodes"
)

// settings are the keys of config.yaml. To RKE2, a list of one is the same as a single value.
type settings map[string][]string

// configure writes a node's config.yaml, and the files that it names.
func (c *rke2Cluster) configure(ctx context.Context, n *node) error {
	given := c.spec.Profile.RKE2Config(c.spec.Kubernetes)
	files := nodes.Files{}
	config := settings{}
	for path, content := range given.Files {
		files[path] = string(content)
	}
	for _, setting := range given.Settings {
		if !setting.IsAboutOneHost() {
			config[setting.Key] = setting.Values
		}
	}
	// In the remaining case RKE2 writes its own admission file, and the controls check it against the profile.
	if named, _ := given.AdmissionFile(); named != "" || c.generation > 0 || !c.spec.Profile.HasRKE2sAdmission(c.spec.Kubernetes) {
		files[c.admissionFile()] = c.spec.Profile.AdmissionConfig
		config.useAdmissionFile(c.admissionFile())
	}
	config[kubeletArgumentKey] = withContainerArguments(config[kubeletArgumentKey], c.release.Kubernetes)
	maps.Copy(config, c.roleSettings(n))
	encoded, err := yaml.Marshal(config)
	if err != nil {
		return err
	}
	files[rke2config.Dir+"/config.yaml"] = string(encoded)
	files[n.dropIn("cgroups")] = plainCgroups
	if c.provider.Assets.Offline {
		files[n.dropIn("offline")] = noRegistry
	}
	return nodes.Write(ctx, n, files)
}

// admissionFile returns a new path after each Reconfigure, so that the API server's pod is sure to be replaced.
func (c *rke2Cluster) admissionFile() string {
	return fmt.Sprintf("%s/gauntlet-admission-%d.yaml", rke2config.Dir, c.generation)
}

func (s settings) useAdmissionFile(path string) {
	const key = rke2config.APIServerArgumentKey
	s[rke2config.AdmissionKey] = []string{path}
	s[key] = slices.DeleteFunc(slices.Clone(s[key]), func(argument string) bool { return strings.Contains(argument, rke2config.AdmissionFlag+"=") })
	if len(s[key]) == 0 {
		delete(s, key)
	}
}

// roleSettings returns the settings that Rancher gives a node of the role. It taints the node only if a worker can run the pods.
func (c *rke2Cluster) roleSettings(n *node) settings {
	config := settings{"token": {c.token}}
	on := []string{"true"}
	if first := c.nodes[0]; n != first {
		config["server"] = []string{"https://" + net.JoinHostPort(first.Address, strconv.Itoa(supervisorPort))}
	}
	var taint []string
	switch n.role {
	case profile.Etcd:
		config["disable-apiserver"] = on
		config["disable-controller-manager"] = on
		config["disable-scheduler"] = on
		taint = []string{"node-role.kubernetes.io/etcd:NoExecute"}
	case profile.ControlPlane:
		config["disable-etcd"] = on
		taint = []string{"node-role.kubernetes.io/control-plane:NoSchedule"}
	case profile.Server, profile.Worker:
	}
	if taint != nil && c.nodes[len(c.nodes)-1].role == profile.Worker {
		config["node-taint"] = taint
	}
	return config
}
