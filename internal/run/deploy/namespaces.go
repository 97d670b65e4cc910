package deploy

import (
	"context"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/gauntlet-e2e/gauntlet/framework/manifest"
)

// Namespaces creates every namespace that the objects declare or use.
func (d *Deployment) Namespaces(ctx context.Context, objects []manifest.Object) error {
	namespaces := withRole(objects, manifest.Namespace)
	known := d.NamespaceNames()
	for _, namespace := range namespaces {
		known = append(known, namespace.Namespace())
	}
	for _, object := range objects {
		if name := object.Namespace(); name != "" && !slices.Contains(known, name) {
			known = append(known, name)
			namespaces = append(namespaces, manifest.Object{Body: coreObject("Namespace", name), Origin: "the namespace of " + object.Origin})
		}
	}
	return d.applyAll(ctx, namespaces, d.applyNamespace)
}

// NamespaceNames returns the namespaces that the case is in.
func (d *Deployment) NamespaceNames() []string {
	var names []string
	for _, applied := range d.Current() {
		if applied.Stored.Body != nil && applied.Object.Role() == manifest.Namespace {
			names = append(names, applied.Object.Namespace())
		}
	}
	return names
}

func (d *Deployment) applyNamespace(ctx context.Context, object manifest.Object) (Applied, error) {
	name := object.Namespace()
	_, again := d.lastManifest(object)
	applied, err := d.apply(ctx, object)
	if err != nil || applied.Refusal != "" {
		return applied, err
	}
	d.mutex.Lock()
	wasThere := !d.ownsNamespace(name)
	d.mutex.Unlock()
	if wasThere && !again && !slices.Contains(d.NamespaceNames(), name) {
		if err := d.recordContents(ctx, name); err != nil {
			return applied, err
		}
	}
	return applied, d.Client.AwaitServiceAccount(ctx, name, "default")
}

// recordContents notes what is in a namespace that the case did not create, so that clean-up leaves it alone.
func (d *Deployment) recordContents(ctx context.Context, namespace string) error {
	before := uidSet{}
	for _, resource := range createdFor(anyKind) {
		list, err := d.Client.Metadata.Resource(resource).Namespace(namespace).List(ctx, metav1.ListOptions{})
		if err != nil {
			return err
		}
		for _, item := range list.Items {
			before[item.UID] = true
		}
	}
	d.mutex.Lock()
	defer d.mutex.Unlock()
	d.preexisting[namespace] = before
	return nil
}

// OwnNamespaces returns those of NamespaceNames that the case has created.
func (d *Deployment) OwnNamespaces() []string {
	return slices.DeleteFunc(d.NamespaceNames(), func(name string) bool { return !d.ownsNamespace(name) })
}
