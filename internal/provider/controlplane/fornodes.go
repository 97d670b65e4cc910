package controlplane

import (
	"context"
	"errors"
	"maps"
	"os"

	"github.com/gauntlet-e2e/gauntlet/framework/profile"
	"github.com/gauntlet-e2e/gauntlet/internal/base/pki"
)

// The files that only a control plane with nodes has.
const (
	kubeletClientFile = "kubelet-client.pem"
	proxyCAFile       = "front-proxy-ca.crt"
	proxyClientFile   = "front-proxy.pem"
)

func (c *ControlPlane) apiServerFiles() profile.APIServerFiles {
	return profile.APIServerFiles{
		Admission: admissionFile, AuditPolicy: c.path("audit-policy.yaml"), AuditLog: c.path("audit.log"),
		Encryption: c.path("encryption.yaml"), KubeletAuthority: caFile,
	}
}

// components returns the components' settings: those of the profile, and those that nodes need.
func (c *ControlPlane) components() profile.Components {
	components := c.spec.Profile.Components(c.spec.Kubernetes, c.apiServerFiles())
	maps.Copy(components.APIServer, profile.Flags{
		"advertise-address": c.link.Address, "endpoint-reconciler-type": "master-count", "egress-selector-config-file": egressFile,
		"kubelet-preferred-address-types": "InternalIP", "kubelet-certificate-authority": caFile,
		"kubelet-client-certificate": kubeletClientFile, "kubelet-client-key": kubeletClientFile,
		// These are for APIServices.
		"proxy-client-cert-file": proxyClientFile, "proxy-client-key-file": proxyClientFile, "requestheader-client-ca-file": proxyCAFile,
		"requestheader-username-headers": "X-Remote-User", "requestheader-group-headers": "X-Remote-Group",
		"requestheader-extra-headers-prefix": "X-Remote-Extra-",
	})
	// The binder would delete a released hostPath volume itself, on this machine and not on the node.
	maps.Copy(components.ControllerManager, profile.Flags{"controllers": "*,-persistentvolume-binder", "bind-address": "127.0.0.1"})
	maps.Copy(components.Scheduler, profile.Flags{"secure-port": "0", "bind-address": "127.0.0.1", "leader-elect": "false"})
	return components
}

func (c *ControlPlane) writeNodeFiles(context.Context) error {
	proxyAuthority, err := pki.NewAuthority("gauntlet-front-proxy")
	if err != nil {
		return err
	}
	proxyClient, proxyErr := proxyAuthority.Issue("front-proxy")
	kubeletClient, kubeletErr := c.authority.Issue(apiServer, "system:masters")
	files := c.apiServerFiles()
	return errors.Join(proxyErr, kubeletErr,
		os.WriteFile(c.path(proxyCAFile), proxyAuthority.PEM(), 0o600),
		os.WriteFile(c.path(proxyClientFile), proxyClient.PEM(), 0o600),
		os.WriteFile(c.path(kubeletClientFile), kubeletClient.PEM(), 0o600),
		os.WriteFile(files.Encryption, []byte(profile.NewEncryptionConfig()), 0o600),
		os.WriteFile(files.AuditPolicy, []byte(c.components().AuditPolicy), 0o600),
	)
}

func (c *ControlPlane) startScheduler(context.Context) (err error) {
	flags := c.components().Scheduler
	if flags["kubeconfig"], err = c.writeKubeconfig(scheduler); err != nil {
		return err
	}
	if !c.spec.Kubernetes.AtLeast(1, 23, 0) {
		flags["port"] = "0"
	}
	c.stopScheduler, err = c.run(scheduler, flags)
	return err
}
