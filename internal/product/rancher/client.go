// Package rancher deploys Rancher's agent, imports a cluster into a Rancher server, and can start that server.
package rancher

import (
	"bytes"
	"context"
	"crypto/tls"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/gauntlet-e2e/gauntlet/internal/base/pki"
	"github.com/gauntlet-e2e/gauntlet/internal/base/timeout"
	"github.com/gauntlet-e2e/gauntlet/internal/report/secret"
)

// Options name the user's own server. Without a URL there is none.
type Options struct {
	URL string `json:"url,omitempty"`
	// Authority is the server's CA certificate in PEM, if the system does not trust it already.
	Authority string `json:"authority,omitempty"`
	// Token is an API key. Without one, Password is that of admin.
	Token    string `json:"token,omitempty"`
	Password string `json:"password,omitempty"`
}

// Client talks to one server. Every call retries after a temporary failure, until its context ends.
type Client struct {
	base    string
	http    *http.Client
	token   string
	secrets *secret.Set
}

// maxReply is far above the size of an import manifest.
const maxReply = 16 << 20

// statusError is a reply other than a success.
type statusError struct {
	code    int
	message string
}

func (e statusError) Error() string {
	return strings.TrimSpace(fmt.Sprintf("%d %s %s", e.code, http.StatusText(e.code), e.message))
}

func hasStatus(err error, codes ...int) bool {
	status, ok := errors.AsType[statusError](err)
	return ok && slices.Contains(codes, status.code)
}

// Connect waits for the server to answer, and logs in. Each reply may take as long as stall. Tokens are added to secrets.
func Connect(ctx context.Context, options Options, stall time.Duration, secrets *secret.Set) (*Client, error) {
	sender, err := pki.Client([]byte(options.Authority))
	if err != nil {
		return nil, err
	}
	c := newClient(options.URL, sender, stall, secrets)
	secrets.Add(options.Token, options.Password)
	if err := c.ping(ctx); err != nil {
		return nil, err
	}
	c.token = options.Token
	if c.token == "" {
		err = c.logIn(ctx, options.Password)
	}
	return c, err
}

func newClient(address string, sender *http.Client, stall time.Duration, secrets *secret.Set) *Client {
	// A redirect would take the password, or the token in a path, to a place that the user has not named.
	sender.Timeout = stall
	sender.CheckRedirect = func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
	return &Client{base: strings.TrimSuffix(strings.TrimSuffix(address, "/"), "/v3"), http: sender, secrets: secrets}
}

func (c *Client) ping(ctx context.Context) error {
	return c.retry(ctx, "waiting for Rancher to answer", func(ctx context.Context) error {
		_, err := c.send(ctx, http.MethodGet, "/ping", nil)
		return err
	})
}

// logIn logs in as admin. It also retries after the given HTTP statuses.
func (c *Client) logIn(ctx context.Context, password string, temporary ...int) error {
	type credentials struct {
		Type         string `json:"type,omitempty"`
		Username     string `json:"username"`
		Password     string `json:"password"`
		ResponseType string `json:"responseType"`
	}
	return c.retry(ctx, "logging in to Rancher as admin", func(ctx context.Context) error {
		request := credentials{Username: "admin", Password: password, ResponseType: "json"}
		session, err := write[registration](ctx, c, http.MethodPost, "/v3-public/localProviders/local?action=login", request)
		// From 2.13 that path can be switched off.
		if hasStatus(err, http.StatusNotFound) {
			request.Type = "localProvider"
			session, err = write[registration](ctx, c, http.MethodPost, "/v1-public/login", request)
		}
		c.token = session.Token
		if err == nil && c.token == "" {
			err = errors.New("the reply has no token")
		}
		c.secrets.Add(c.token)
		return err
	}, temporary...)
}

// retry calls try until it succeeds. It gives up at once on an untrusted certificate, and on a status below 500 that is not temporary.
func (c *Client) retry(ctx context.Context, task string, try func(context.Context) error, temporary ...int) error {
	temporary = append(temporary, http.StatusRequestTimeout, http.StatusConflict, http.StatusTooManyRequests)
	err := timeout.PollSlowly(ctx, func(ctx context.Context) error {
		err := try(ctx)
		if _, untrusted := errors.AsType[*tls.CertificateVerificationError](err); untrusted {
			return timeout.Final(fmt.Errorf("%w; name its authority with --rancher-ca", err))
		}
		if status, ok := errors.AsType[statusError](err); ok && status.code < http.StatusInternalServerError && !slices.Contains(temporary, status.code) {
			return timeout.Final(err)
		}
		return err
	})
	if err != nil {
		// The server's own words may quote a token.
		return errors.New(c.secrets.Hide(task + ": " + err.Error()))
	}
	return nil
}

func (c *Client) send(ctx context.Context, method, path string, body []byte) ([]byte, error) {
	request, err := http.NewRequestWithContext(ctx, method, c.base+path, bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	request.Header.Set("Accept", "application/json")
	request.Header.Set("Content-Type", "application/json")
	if c.token != "" {
		request.Header.Set("Authorization", "Bearer "+c.token)
	}
	response, err := c.http.Do(request)
	if failure, ok := errors.AsType[*url.Error](err); ok {
		// The outer error repeats the address, which may hold a token.
		err = failure.Err
	}
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	reply, err := io.ReadAll(io.LimitReader(response.Body, maxReply))
	if err != nil || response.StatusCode < http.StatusMultipleChoices {
		return reply, err
	}
	var problem struct {
		Message string `json:"message"`
	}
	// A proxy's page has no message.
	_ = json.Unmarshal(reply, &problem)
	return nil, statusError{code: response.StatusCode, message: problem.Message}
}

func read[Reply any](ctx context.Context, c *Client, path string) (Reply, error) {
	return decode[Reply](c.send(ctx, http.MethodGet, path, nil))
}

func write[Reply, Request any](ctx context.Context, c *Client, method, path string, request Request) (reply Reply, err error) {
	body, err := json.Marshal(request)
	if err != nil {
		return reply, err
	}
	return decode[Reply](c.send(ctx, method, path, body))
}

func decode[Reply any](body []byte, err error) (reply Reply, _ error) {
	if err == nil && json.Unmarshal(body, &reply) != nil {
		err = errors.New("the reply is not that of Rancher's API")
	}
	return reply, err
}
