package local

import (
	"context"
	"errors"
	"os"

	"github.com/gauntlet-e2e/gauntlet/framework/internal/pki"
)

// Files in the work folder.
const (
	caFile                = "ca.crt"
	servingFile           = "apiserver.pem"
	etcdCAFile            = "etcd-ca.crt"
	etcdFile              = "etcd.pem"
	serviceAccountKeyFile = "service-account.key"
)

// credentials are those that clients of the API server need.
type credentials struct {
	ca                       []byte
	admin, controllerManager pki.Pair
}

// writeCredentials gives etcd an authority of its own, so that no client of the API server can go around it.
func (c *controlPlane) writeCredentials(context.Context) error {
	authority, err := pki.NewAuthority("gauntlet")
	etcdAuthority, etcdErr := pki.NewAuthority("gauntlet-etcd")
	if err := errors.Join(err, etcdErr); err != nil {
		return err
	}
	serving, servingErr := authority.Issue(apiServer)
	admin, adminErr := authority.Issue("gauntlet", "system:masters")
	manager, managerErr := authority.Issue("system:" + controllerManager)
	etcd, etcdErr := etcdAuthority.Issue("etcd")
	signingKey, keyErr := pki.NewKey()
	if err := errors.Join(servingErr, adminErr, managerErr, etcdErr, keyErr); err != nil {
		return err
	}
	c.credentials = credentials{ca: authority.PEM(), admin: admin, controllerManager: manager}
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
