package kube

import (
	"context"
	"encoding/json"

	authenticationv1 "k8s.io/api/authentication/v1"
	authorizationv1 "k8s.io/api/authorization/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/gauntlet-e2e/gauntlet/internal/rules/scc"
)

// Allows asks the server whether a user may do something.
func (c *Client) Allows(ctx context.Context, user authenticationv1.UserInfo, action authorizationv1.ResourceAttributes) (bool, error) {
	review := &authorizationv1.SubjectAccessReview{
		Spec: authorizationv1.SubjectAccessReviewSpec{User: user.Username, Groups: user.Groups, ResourceAttributes: &action},
	}
	review, err := c.Typed.AuthorizationV1().SubjectAccessReviews().Create(ctx, review, metav1.CreateOptions{})
	return err == nil && review.Status.Allowed, err
}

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
