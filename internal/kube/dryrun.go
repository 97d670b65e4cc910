package kube

import (
	"context"
	"crypto/rand"
	"errors"
	"net/http"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// MustBeDenied sends an object in JSON as a dry run, and returns nil only if the named webhook denies it.
func (c *Client) MustBeDenied(ctx context.Context, path, object, webhook string) error {
	err := c.Typed.CoreV1().RESTClient().Post().AbsPath(path).Param("dryRun", metav1.DryRunAll).MaxRetries(0).
		SetHeader("Content-Type", "application/json").Body([]byte(object)).Do(ctx).Error()
	if err != nil && strings.Contains(err.Error(), `"`+webhook+`" denied the request`) {
		return nil
	}
	return errors.Join(errors.New("its webhook does not answer"), err)
}

type tagKey struct{}

// TagDryRuns returns a context whose dry runs have the tag as their field manager. A webhook can tell them from other requests by that.
func TagDryRuns(ctx context.Context, tag string) context.Context {
	return context.WithValue(ctx, tagKey{}, tag)
}

// BatchPrefix starts the tag of a batch.
const BatchPrefix = "gauntlet-batch-"

// InBatch returns a context for many dry runs during which no namespace, grant or SCC changes. A webhook may then remember what it has read.
func InBatch(ctx context.Context) context.Context {
	return TagDryRuns(ctx, BatchPrefix+rand.Text())
}

type tagging struct{ next http.RoundTripper }

func (t tagging) RoundTrip(request *http.Request) (*http.Response, error) {
	if tag, isTagged := request.Context().Value(tagKey{}).(string); isTagged && request.URL.Query().Has("dryRun") {
		query := request.URL.Query()
		query.Set("fieldManager", tag)
		request = request.Clone(request.Context())
		request.URL.RawQuery = query.Encode()
	}
	return t.next.RoundTrip(request)
}
