package controlplane

import (
	"context"
	"errors"
	"os"

	"k8s.io/client-go/tools/clientcmd"

	"github.com/gauntlet-e2e/gauntlet/internal/base/pki"
	"github.com/gauntlet-e2e/gauntlet/internal/kube"
)

// Files in the work folder.
const (
	caFile                = "ca.crt"
	servingFile           = "apiserver.pem"
	etcdCAFile            = "etcd-ca.crt"
	etcdFile              = "etcd.pem"
	serviceAccountKeyFile = "service-account.key"
)

// writeCredentials writes the keys and certificates. etcd gets its own authority, so that no client can bypass the API server.
func (c *ControlPlane) writeCredentials(context.Context) error {
	authority, err := pki.NewAuthority("gauntlet")
	etcdAuthority, etcdErr := pki.NewAuthority("gauntlet-etcd")
	if err := errors.Join(err, etcdErr); err != nil {
		return err
	}
	hosts := []string{APIServerService, "kubernetes", "kubernetes.default", "kubernetes.default.svc", "kubernetes.default.svc.cluster.local"}
	if c.link != nil {
		hosts = append(hosts, c.link.Address)
	}
	serving, servingErr := authority.IssueServer(apiServer, hosts...)
	admin, adminErr := authority.Issue("gauntlet", "system:masters")
	etcd, etcdErr := etcdAuthority.Issue("etcd")
	signingKey, keyErr := pki.NewKey()
	if err := errors.Join(servingErr, adminErr, etcdErr, keyErr); err != nil {
		return err
	}
	c.authority = authority
	c.admin = admin
	for name, content := range map[string][]byte{
		caFile:                authority.PEM(),
		servingFile:           serving.PEM(),
		etcdCAFile:            etcdAuthority.PEM(),
		etcdFile:              etcd.PEM(),
		serviceAccountKeyFile: signingKey,
	} {
		if err := os.WriteFile(c.path(name), content, 0o600); err != nil {
			return err
		}
	}
	return nil
}

// writeKubeconfig gives a component its own identity, and returns the file's name.
func (c *ControlPlane) writeKubeconfig(component string) (string, error) {
	identity, err := c.authority.Issue("system:" + component)
	if err != nil {
		return "", err
	}
	config := c.RESTConfig()
	name := component + ".kubeconfig"
	config.CertData = identity.Cert
	config.KeyData = identity.Key
	return name, clientcmd.WriteToFile(kube.Kubeconfig("local", config), c.path(name))
}
