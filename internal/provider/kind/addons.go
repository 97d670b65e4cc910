package kind

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/gauntlet-e2e/gauntlet/internal/rules/admission"
)

// installAddOns creates the profile's objects and the node image's network and storage, and then adds the workers.
func (c *kindCluster) installAddOns(ctx context.Context) error {
	if err := c.installPolicies(ctx); err != nil {
		return err
	}
	for _, path := range []string{"/kind/manifests/default-cni.yaml", "/kind/manifests/default-storage.yaml"} {
		manifest, err := c.controlPlane().Exec(ctx, nil, "cat", path)
		if err != nil {
			return err
		}
		// This is the only variable in the templates of kindest/node.
		if err := c.apply(ctx, bytes.ReplaceAll(manifest, []byte("{{ .PodSubnet }}"), []byte(podSubnet))); err != nil {
			return fmt.Errorf("installing %s: %w", path, err)
		}
	}
	if err := c.admitStorage(ctx); err != nil {
		return err
	}
	return c.joinWorkers(ctx)
}

// installPolicies creates the profile's objects. The runner would be too late: until a PodSecurityPolicy exists, no add-on gets a pod.
func (c *kindCluster) installPolicies(ctx context.Context) error {
	objects, err := c.spec.Profile.Objects()
	if err != nil || len(objects) == 0 {
		return err
	}
	var manifest bytes.Buffer
	for _, object := range objects {
		if err := json.NewEncoder(&manifest).Encode(object.Body); err != nil {
			return fmt.Errorf("encoding %s: %w", object.ID(), err)
		}
	}
	return c.apply(ctx, manifest.Bytes())
}

func (c *kindCluster) apply(ctx context.Context, manifest []byte) error {
	// Validation would download the server's whole schema.
	return c.controlPlane().stream(ctx, bytes.NewReader(manifest), nil,
		"kubectl", "--kubeconfig="+adminKubeconfig, "apply", "--validate=false", "--filename=-")
}

// admitStorage labels the storage provisioner's namespace as privileged. An exemption would change the profile under test.
func (c *kindCluster) admitStorage(ctx context.Context) error {
	patch := fmt.Appendf(nil, `{"metadata": {"labels": {%q: %q}}}`, admission.EnforceLabel, admission.LevelPrivileged)
	_, err := c.client.CoreV1().Namespaces().Patch(ctx, "local-path-storage", types.MergePatchType, patch, metav1.PatchOptions{})
	if apierrors.IsNotFound(err) {
		return nil
	}
	return err
}
