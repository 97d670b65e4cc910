package deploy

import (
	"context"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/gauntlet-e2e/gauntlet/framework/manifest"
	"github.com/gauntlet-e2e/gauntlet/internal/kube"
)

// Try sends a workload as a dry run. Stored is then what the server would have stored. It is safe for concurrent use.
func (d *Deployment) Try(ctx context.Context, object manifest.Object) (Applied, error) {
	applied := Applied{Object: object, isManifest: true}
	creator, err := d.creatorOf(object)
	if err != nil {
		return applied, err
	}
	stored := manifest.Object{Body: object.Body.DeepCopy(), Origin: object.Origin}
	err = creator.Create(kube.CollectWarnings(ctx, &applied.Warnings), stored.Body, strict, client.DryRunAll)
	applied, err = applied.withAnswer(stored, err)
	dropped := applied.dropped()
	d.mutex.Lock()
	defer d.mutex.Unlock()
	d.notChecked = append(d.notChecked, dropped...)
	return applied, err
}

// RecordRefusal records that the server has refused what Try sent.
func (d *Deployment) RecordRefusal(refused Applied) {
	d.record(refused)
}
