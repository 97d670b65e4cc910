package rancher

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/gauntlet-e2e/gauntlet/framework/manifest"
	"github.com/gauntlet-e2e/gauntlet/internal/base/timeout"
)

// Namespace is the one that the import manifest creates.
const Namespace = "cattle-system"

// IsAgent reports whether an object is the Deployment of the cluster agent.
func IsAgent(object manifest.Object) bool {
	return object.GroupKind().String() == "Deployment.apps" && object.Body.GetName() == "cattle-cluster-agent"
}

// Import is a cluster's registration on a server.
type Import struct {
	client *Client
	name   string
	id     string
}

type clusterObject struct {
	Type       string      `json:"type,omitempty"`
	ID         string      `json:"id,omitempty"`
	Name       string      `json:"name"`
	State      string      `json:"state,omitempty"`
	Message    string      `json:"transitioningMessage,omitempty"`
	Conditions []condition `json:"conditions,omitempty"`
}

type condition struct {
	Type   string `json:"type"`
	Status string `json:"status"`
}

type registration struct {
	Type        string `json:"type,omitempty"`
	ClusterID   string `json:"clusterId"`
	Token       string `json:"token,omitempty"`
	ManifestURL string `json:"manifestUrl,omitempty"`
}

type setting struct {
	Value string `json:"value"`
}

type collection[T any] struct {
	Data []T `json:"data"`
}

const serverURLPath = "/v3/settings/server-url"

// NewImport returns an import that is not registered yet. The name must be unique.
func (c *Client) NewImport(name string) *Import {
	return &Import{client: c, name: name}
}

// Register creates the cluster on the server, and returns the manifest that connects it. Call Remove after an error too.
func (i *Import) Register(ctx context.Context) (objects []manifest.Object, err error) {
	c := i.client
	err = c.retry(ctx, "reading Rancher's server-url", func(ctx context.Context) error {
		address, err := read[setting](ctx, c, serverURLPath)
		if err == nil && address.Value == "" {
			return timeout.Final(errors.New("it is not set, so Rancher writes no manifest; set it to an address that pods can reach"))
		}
		return err
	})
	if err == nil {
		err = c.retry(ctx, "creating the cluster in Rancher", i.create)
	}
	if err != nil {
		return nil, err
	}
	// Rancher gives the creator a role in the cluster only after a few seconds, and refuses requests until then.
	err = c.retry(ctx, "getting the import manifest", func(ctx context.Context) error {
		path, err := i.manifestPath(ctx)
		if err != nil {
			return err
		}
		text, err := c.send(ctx, http.MethodGet, path, nil)
		if err != nil {
			return err
		}
		if objects, err = manifest.Read("the import manifest", text); err != nil || !slices.ContainsFunc(objects, IsAgent) {
			return errors.New("the reply is no manifest with the agent in it")
		}
		return nil
	}, http.StatusForbidden, http.StatusNotFound, http.StatusUnprocessableEntity)
	c.secrets.AddFrom(objects)
	return objects, err
}

// find looks for the cluster by name, since a request that seemed to fail may have created it.
func (i *Import) find(ctx context.Context) error {
	found, err := read[collection[clusterObject]](ctx, i.client, "/v3/clusters?name="+url.QueryEscape(i.name))
	for _, cluster := range found.Data {
		if cluster.Name == i.name {
			i.id = cluster.ID
		}
	}
	return err
}

func (i *Import) create(ctx context.Context) error {
	if err := i.find(ctx); err != nil || i.id != "" {
		return err
	}
	created, err := write[clusterObject](ctx, i.client, http.MethodPost, "/v3/clusters", clusterObject{Type: "cluster", Name: i.name})
	i.id = created.ID
	if err == nil && i.id == "" {
		err = errors.New("the reply has no id")
	}
	return err
}

// manifestPath returns the manifest's address without its host, which is meant for pods and may not be reachable from here.
func (i *Import) manifestPath(ctx context.Context) (string, error) {
	const tokens = "/v3/clusterregistrationtokens"
	found, err := read[collection[registration]](ctx, i.client, tokens+"?clusterId="+url.QueryEscape(i.id))
	if err != nil {
		return "", err
	}
	own := slices.DeleteFunc(found.Data, func(token registration) bool { return token.ClusterID != i.id })
	if len(own) == 0 {
		_, err = write[registration](ctx, i.client, http.MethodPost, tokens, registration{Type: "clusterRegistrationToken", ClusterID: i.id})
	}
	for _, token := range own {
		_, file, _ := strings.Cut(token.ManifestURL, importPath)
		// Newer servers store the address with a placeholder.
		file = strings.Replace(file, "{token}", token.Token, 1)
		if file != "" && file[0] != '_' {
			inName, _, _ := strings.Cut(file, "_")
			i.client.secrets.Add(token.Token, inName)
			return importPath + file, nil
		}
	}
	return "", cmp.Or(err, errors.New("the registration token has no manifestUrl yet"))
}

const importPath = "/v3/import/"

// Status is what the server says of a cluster.
type Status struct {
	Active bool
	// Text is its state, with any message.
	Text string
}

// Status returns the cluster's status, retrying until the server answers.
func (i *Import) Status(ctx context.Context) (status Status, err error) {
	err = i.client.retry(ctx, "asking Rancher for the cluster's state", func(ctx context.Context) error {
		cluster, err := read[clusterObject](ctx, i.client, "/v3/clusters/"+url.PathEscape(i.id))
		if err == nil && (cluster.ID != i.id || cluster.State == "") {
			err = errors.New("the reply is not about the cluster")
		}
		// A new cluster has no conditions yet, and from Rancher 2.15 that alone makes it read "active".
		isConnected := slices.Contains(cluster.Conditions, condition{Type: "Connected", Status: "True"})
		status = Status{Active: cluster.State == "active" && isConnected, Text: cluster.State}
		if cluster.State == "active" && !isConnected {
			status.Text += " and not connected"
		}
		if cluster.Message != "" {
			status.Text += ": " + i.client.secrets.Hide(cluster.Message)
		}
		return err
	})
	return status, err
}

// AwaitActive returns the status once the cluster is active, or the last status after the bound. It returns an error only if
// the server does not answer, which is not the agent's fault.
func (i *Import) AwaitActive(ctx context.Context, bound time.Duration) (Status, error) {
	waitCtx, cancel := context.WithTimeout(ctx, bound)
	defer cancel()
	var status Status
	if timeout.PollSlowly(waitCtx, func(ctx context.Context) (err error) {
		if status, err = i.Status(ctx); err != nil {
			return timeout.Final(err)
		}
		if !status.Active {
			return errors.New(status.Text)
		}
		return nil
	}) == nil {
		return status, nil
	}
	ctx, cancel = timeout.Within(ctx, min(bound, i.client.http.Timeout), "Rancher's answer")
	defer cancel()
	return i.Status(ctx)
}

// Remove deletes the cluster from the server, if it is there.
func (i *Import) Remove(ctx context.Context) error {
	return i.client.retry(ctx, "removing the cluster "+i.name+" from Rancher", func(ctx context.Context) error {
		if i.id == "" {
			if err := i.find(ctx); err != nil || i.id == "" {
				return err
			}
		}
		reply, err := i.client.send(ctx, http.MethodDelete, "/v3/clusters/"+url.PathEscape(i.id), nil)
		if hasStatus(err, http.StatusNotFound) || err == nil && len(reply) == 0 {
			return nil
		}
		_, err = decode[clusterObject](reply, err)
		return err
	})
}
