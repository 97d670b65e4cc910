package kube

import (
	"context"
	"errors"
	"net/http"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// IsRefusal reports whether the server rejected an object, as opposed to a request that got no answer.
func IsRefusal(err error) bool {
	if meta.IsNoMatchError(err) {
		return true
	}
	status, ok := errors.AsType[*apierrors.StatusError](err)
	if !ok {
		return false
	}
	switch code := status.Status().Code; code {
	case http.StatusUnauthorized, http.StatusRequestTimeout, http.StatusTooManyRequests:
		return false
	case http.StatusInternalServerError:
		return strings.Contains(status.Error(), "failed calling webhook")
	default:
		return code >= http.StatusBadRequest && code < http.StatusInternalServerError
	}
}

// Refused is the server's refusal of a write that can be tried again without effect.
type Refused struct {
	error
	// Resend makes the same request as a dry run.
	Resend func(context.Context) error
}

func (r Refused) Unwrap() error { return r.error }

// resending is a client that returns each refusal as a Refused.
type resending struct{ client.Client }

func withResend(err error, resend func(context.Context) error) error {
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
	return withResend(r.Client.Create(ctx, object, options...), func(ctx context.Context) error {
		return client.NewDryRunClient(r.Client).Create(ctx, copyOf(object), options...)
	})
}

func (r resending) Patch(ctx context.Context, object client.Object, patch client.Patch, options ...client.PatchOption) error {
	return withResend(r.Client.Patch(ctx, object, patch, options...), func(ctx context.Context) error {
		return client.NewDryRunClient(r.Client).Patch(ctx, copyOf(object), patch, options...)
	})
}

func (r resending) Delete(ctx context.Context, object client.Object, options ...client.DeleteOption) error {
	return withResend(r.Client.Delete(ctx, object, options...), func(ctx context.Context) error {
		return client.NewDryRunClient(r.Client).Delete(ctx, copyOf(object), options...)
	})
}

type warningsKey struct{}

// CollectWarnings returns a context whose requests add their API warnings to the list. Use it for one request at a time.
func CollectWarnings(ctx context.Context, warnings *[]string) context.Context {
	return context.WithValue(ctx, warningsKey{}, warnings)
}

type warningHandler struct{}

func (warningHandler) HandleWarningHeaderWithContext(ctx context.Context, _ int, _, text string) {
	if warnings, ok := ctx.Value(warningsKey{}).(*[]string); ok && text != "" {
		*warnings = append(*warnings, text)
	}
}
