package kind

import (
	"context"
	"crypto/rand"
	"crypto/rsa"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"fmt"
	"maps"
	"net"
	"strings"

	"k8s.io/client-go/util/cert"
	"k8s.io/client-go/util/keyutil"

	"github.com/gauntlet-e2e/gauntlet/framework/profile"
	"github.com/gauntlet-e2e/gauntlet/internal/base/timeout"
	"github.com/gauntlet-e2e/gauntlet/internal/provider/nodes"
)

const (
	kubeletCertFile = "/etc/gauntlet/kubelet.crt"
	kubeletKeyFile  = "/etc/gauntlet/kubelet.key"
)

// noRegistryUnit sends all of containerd's requests to a closed port, before any DNS lookup. Unlike a hosts.toml, that works
// for all registries in all releases. Containers do not inherit the variables.
const noRegistryUnit = `[Service]
Environment=HTTP_PROXY=http://127.0.0.1:1 HTTPS_PROXY=http://127.0.0.1:1 NO_PROXY= no_proxy=
`

// prepareNodes does all that must come before the first kubelet.
func (c *kindCluster) prepareNodes(ctx context.Context) error {
	files := map[node]nodes.Files{}
	var authorities strings.Builder
	for _, node := range c.nodes {
		// The certificate that a kubelet makes for itself lacks the address by which the API server calls it.
		chain, key, err := cert.GenerateSelfSignedCertKey(node.name, []net.IP{net.ParseIP(node.address)}, nil)
		if err != nil {
			return fmt.Errorf("making a certificate for %s: %w", node.name, err)
		}
		authorities.Write(chain)
		files[node] = nodes.Files{kubeletCertFile: string(chain), kubeletKeyFile: string(key)}
		maps.Copy(files[node], shadowFiles(c.spec.Profile.Nodes.Sysctls))
		if c.offline {
			files[node]["/etc/systemd/system/containerd.service.d/zz-gauntlet.conf"] = noRegistryUnit
		}
	}
	signing, verifying, err := newTokenKeys()
	if err != nil {
		return err
	}
	maps.Copy(files[c.controlPlane()], nodes.Files{
		"/etc/kubernetes/pki/sa.key":         signing,
		"/etc/kubernetes/pki/sa.pub":         verifying,
		apiServerFiles().KubeletAuthority:    authorities.String(),
		apiServerFiles().Encryption:          profile.NewEncryptionConfig(),
		patchDir + "/corednsdeployment.yaml": quickDNSProbePatch,
	})
	return nodes.OnEach(ctx, c.nodes, func(ctx context.Context, node node) error {
		if err := c.watch(node); err != nil {
			return err
		}
		return c.prepareNode(ctx, node, files[node])
	})
}

// newTokenKeys makes the keys that sign service account tokens. They are always RSA, since a workload may support nothing else.
func newTokenKeys() (signing, verifying string, _ error) {
	key, err := rsa.GenerateKey(rand.Reader, 2048)
	if err != nil {
		return "", "", err
	}
	private, privateErr := keyutil.MarshalPrivateKeyToPEM(key)
	public, publicErr := x509.MarshalPKIXPublicKey(key.Public())
	return string(private), string(pem.EncodeToMemory(&pem.Block{Type: keyutil.PublicKeyBlockType, Bytes: public})), errors.Join(privateErr, publicErr)
}

func (c *kindCluster) prepareNode(ctx context.Context, node node, files nodes.Files) error {
	if err := nodes.Write(ctx, node, files); err != nil {
		return err
	}
	if err := node.awaitBoot(ctx); err != nil {
		return err
	}
	if err := node.run(ctx, "systemctl", "daemon-reload"); err != nil {
		return err
	}
	if c.offline {
		if err := node.run(ctx, "systemctl", "restart", "containerd"); err != nil {
			return err
		}
		// The restart interrupted the import of images, and the kubelet waits only for a running import. kindest/node has no such unit.
		if err := node.run(ctx, "systemctl", "restart", "--no-block", "import-images*"); err != nil {
			return err
		}
	}
	if err := node.setNetworkSysctls(ctx); err != nil {
		return err
	}
	return node.shadowSysctls(ctx)
}

// awaitBoot waits for systemd. On cgroup v1, kind returns before systemd has started.
func (n node) awaitBoot(ctx context.Context) error {
	return timeout.Poll(ctx, func(ctx context.Context) error {
		return n.run(ctx, "systemctl", "start", "multi-user.target")
	})
}
