package kube

import (
	"context"

	"sigs.k8s.io/controller-runtime/pkg/client"
)

// Refused is the server's refusal of a write that can be tried again without effect.
type Refused struct {
	error
	// Resend makes the same request as a dry run.
	Resend func(context.Context) error
}

func (r Refused) Unwrap() error { return r.error }

// resending is a client whose refusals are of the type Refused.
type resending struct{ client.Client }

func keepRefused(err error, resend func(context.Context) error) error {
	if IsRefusal(err) {
		return Refused{error: err, Resend: resend}
	}
	return err
}

func copyOf(object client.Object) client.Object {
	copied, _ := object.DeepCopyObject().(client.Object) // it has the type of the original
	return copied
}

func (r resending) Create(ctx context.Context, object client.Object, options ...client.CreateOption) error {
	return keepRefused(r.Client.Create(ctx, object, options...), func(ctx context.Context) error {
		return client.NewDryRunClient(r.Client).Create(ctx, copyOf(object), options...)
	})
}

func (r resending) Patch(ctx context.Context, object client.Object, patch client.Patch, options ...client.PatchOption) error {
	return keepRefused(r.Client.Patch(ctx, object, patch, options...), func(ctx context.Context) error {
		return client.NewDryRunClient(r.Client).Patch(ctx, copyOf(object), patch, options...)
	})
}

func (r resending) Delete(ctx context.Context, object client.Object, options ...client.DeleteOption) error {
	return keepRefused(r.Client.Delete(ctx, object, options...), func(ctx context.Context) error {
		return client.NewDryRunClient(r.Client).Delete(ctx, copyOf(object), options...)
	})
}
