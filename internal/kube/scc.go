package kube

import (
	"context"
	"encoding/json"

	"github.com/gauntlet-e2e/gauntlet/internal/rules/scc"
)

// SCCPath is where a server has the SecurityContextConstraints.
const SCCPath = "/apis/" + scc.Group + "/v1/" + scc.Resource

// SCCs lists the cluster's SecurityContextConstraints.
func (c *Client) SCCs(ctx context.Context) ([]scc.Constraints, error) {
	body, err := c.Typed.CoreV1().RESTClient().Get().AbsPath(SCCPath).SetHeader("Accept", "application/json").DoRaw(ctx)
	var list struct{ Items []scc.Constraints }
	if err == nil {
		err = json.Unmarshal(body, &list)
	}
	return list.Items, err
}
