package cisaudit

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"path"
	"strings"

	"github.com/gauntlet-e2e/gauntlet/framework/cluster"
	"github.com/gauntlet-e2e/gauntlet/internal/base/timeout"
	"github.com/gauntlet-e2e/gauntlet/internal/kube"
)

// readKubelet adds the configuration in effect to a kubelet's flags.
func readKubelet(ctx context.Context, client *kube.Client, node cluster.Node) (component, error) {
	running, err := readProcesses(ctx, node, "kubelet")
	if err != nil {
		return component{}, err
	}
	kubelet := running["kubelet"]
	kubelet.name = "the kubelet of " + node.Name()
	ctx, cancel := timeout.Within(ctx, restartBound, "asking "+kubelet.name+" for its configuration")
	defer cancel()
	var configz []byte
	// A new kubelet may still be waiting for its serving certificate.
	err = timeout.Poll(ctx, func(ctx context.Context) (err error) {
		configz, err = client.Typed.CoreV1().RESTClient().Get().
			Resource("nodes").Name(node.Name()).SubResource("proxy").Suffix("configz").DoRaw(ctx)
		return err
	})
	if err != nil {
		return component{}, err
	}
	if err := addConfiguration(kubelet.settings, configz); err != nil {
		return component{}, fmt.Errorf("reading the configuration of %s: %w", kubelet.name, err)
	}
	// A node without systemd has no such setting.
	if denied, err := node.Exec(ctx, nil, "systemctl", "show", "--value", "--property", ipAddressDeny, "kubelet"); err == nil {
		kubelet.settings[ipAddressDeny] = strings.Join(strings.Fields(string(denied)), ",")
	}
	return kubelet, nil
}

func addConfiguration(settings map[string]string, configz []byte) error {
	var parsed struct {
		Configuration map[string]any `json:"kubeletconfig"`
	}
	decoder := json.NewDecoder(bytes.NewReader(configz))
	decoder.UseNumber()
	if err := decoder.Decode(&parsed); err != nil {
		return err
	}
	if len(parsed.Configuration) == 0 {
		return errors.New("/configz has no kubeletconfig")
	}
	flatten(settings, "", parsed.Configuration)
	// A kubelet that was given no certificate signs one for itself, and shows that one as if it had been given.
	if settings["tlsCertFile"] == path.Join(cmp.Or(settings["--cert-dir"], "/var/lib/kubelet/pki"), "kubelet.crt") {
		delete(settings, "tlsCertFile")
		delete(settings, "tlsPrivateKeyFile")
	}
	return nil
}

func flatten(settings map[string]string, prefix string, fields map[string]any) {
	for key, value := range fields {
		switch value := value.(type) {
		case nil:
		case map[string]any:
			flatten(settings, prefix+key+".", value)
		case []any:
			items := make([]string, len(value))
			for i, item := range value {
				items[i] = fmt.Sprint(item)
			}
			settings[prefix+key] = strings.Join(items, ",")
		default:
			settings[prefix+key] = fmt.Sprint(value)
		}
	}
}
