package cisaudit

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"strconv"

	"sigs.k8s.io/yaml"

	"github.com/gauntlet-e2e/gauntlet/framework/cluster"
)

func (a *auditor) etcdMachine() cluster.Machine {
	return cmp.Or(a.traits.Etcd, a.traits.ControlPlane)
}

func (a *auditor) readEtcd(ctx context.Context) error {
	a.found.embedsEtcd = a.traits.EmbeddedEtcd != ""
	if a.found.embedsEtcd {
		return nil
	}
	running, err := readProcesses(ctx, a.etcdMachine(), "etcd")
	a.found.etcd = running["etcd"]
	if err != nil || a.found.etcd.file("--config-file") == "" {
		return err
	}
	content, err := a.etcdMachine().Exec(ctx, nil, "cat", a.found.etcd.file("--config-file"))
	if err == nil {
		a.found.etcd.settings, err = etcdFlags(content)
	}
	if err != nil {
		return fmt.Errorf("reading etcd's --config-file: %w", err)
	}
	return nil
}

// etcdFlags returns a configuration file, which is how RKE2 sets etcd up, as the flags that it takes the place of.
func etcdFlags(content []byte) (map[string]string, error) {
	type security struct {
		Cert      string `json:"cert-file"`
		Key       string `json:"key-file"`
		Authority string `json:"trusted-ca-file"`
		Demands   bool   `json:"client-cert-auth"`
		Automatic bool   `json:"auto-tls"`
	}
	var config struct {
		DataDir string   `json:"data-dir"`
		Client  security `json:"client-transport-security"`
		Peer    security `json:"peer-transport-security"`
	}
	err := yaml.Unmarshal(content, &config)
	flags := map[string]string{"--data-dir": config.DataDir}
	for prefix, side := range map[string]security{"--": config.Client, "--peer-": config.Peer} {
		flags[prefix+"cert-file"] = side.Cert
		flags[prefix+"key-file"] = side.Key
		flags[prefix+"trusted-ca-file"] = side.Authority
		flags[prefix+"client-cert-auth"] = strconv.FormatBool(side.Demands)
		flags[prefix+"auto-tls"] = strconv.FormatBool(side.Automatic)
	}
	maps.DeleteFunc(flags, func(_, value string) bool { return value == "" })
	return flags, err
}
