// Package rancherdouble stands in for a Rancher server in tests. It has the paths and the delays that Rancher's source shows.
package rancherdouble

import (
	"cmp"
	"crypto/rand"
	_ "embed"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
	"sync"
)

//go:embed import.yaml.tmpl
var importTemplate string

// APIKey is the one that a login gives.
const APIKey = "token-abcde:k8wq2ndxv7rfj5tmc9hbz4lsp6gy3"

// Server is an http.Handler. Its exported fields are set before it serves.
type Server struct {
	Password string
	// ServerURL is the setting of that name.
	ServerURL string
	// Modern has the login path and the placeholder of 2.15, and calls a cluster with no conditions active.
	Modern bool
	// AlwaysActive makes it a server whose word is worth nothing.
	AlwaysActive bool

	mutex    sync.Mutex
	clusters []*cluster
}

type cluster struct {
	Name       string      `json:"name"`
	ID         string      `json:"id"`
	State      string      `json:"state"`
	Message    string      `json:"transitioningMessage,omitempty"`
	Conditions []condition `json:"conditions,omitempty"`

	token string
	// asked counts the requests about its token, the first of which come too early.
	asked   int
	removed bool
}

type condition struct {
	Type   string `json:"type"`
	Status string `json:"status"`
}

func (c *cluster) markConnected() {
	c.State = "active"
	c.Message = ""
	c.Conditions = []condition{{Type: "Connected", Status: "True"}}
}

type token struct {
	ClusterID   string `json:"clusterId"`
	Token       string `json:"token"`
	ManifestURL string `json:"manifestUrl,omitempty"`
}

type list[T any] struct {
	Data []T `json:"data"`
}

type message struct {
	Message  string `json:"message,omitempty"`
	Value    string `json:"value,omitempty"`
	Token    string `json:"token,omitempty"`
	Password string `json:"password,omitempty"`
}

// Tokens returns the registration token of every cluster that it has had, and the number of clusters that it still has.
func (s *Server) Tokens() (tokens []string, left int) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	for _, c := range s.clusters {
		tokens = append(tokens, c.token)
		if !c.removed {
			left++
		}
	}
	return tokens, left
}

func (s *Server) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	login := "/v3-public/localProviders/local"
	if s.Modern {
		login = "/v1-public/login"
	}
	mux := http.NewServeMux()
	mux.HandleFunc("GET /ping", func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, "pong") })
	mux.HandleFunc("POST "+login, s.logIn)
	mux.HandleFunc("GET /v3/import/{file}", s.serveManifest)
	mux.HandleFunc("GET /v3/connect/register", s.connect)
	for pattern, handle := range map[string]http.HandlerFunc{
		"/v3/settings/server-url": s.setting, "/v3/clusters": s.collection, "/v3/clusters/{id}": s.cluster, "/v3/clusterregistrationtokens": s.tokens,
	} {
		mux.HandleFunc(pattern, func(w http.ResponseWriter, r *http.Request) {
			if given := r.Header.Get("Authorization"); given != "Bearer "+APIKey {
				reply(w, http.StatusUnauthorized, message{Message: "must authenticate, not with " + given})
				return
			}
			handle(w, r)
		})
	}
	mux.ServeHTTP(w, r)
}

func reply[T any](w http.ResponseWriter, status int, body T) {
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(body)
}

// body leaves a malformed request empty, which every handler refuses.
func body[T any](r *http.Request) (decoded T) {
	_ = json.NewDecoder(r.Body).Decode(&decoded)
	return decoded
}

func (s *Server) find(is func(*cluster) bool) *cluster {
	for _, c := range s.clusters {
		if !c.removed && is(c) {
			return c
		}
	}
	return nil
}

func (s *Server) logIn(w http.ResponseWriter, r *http.Request) {
	if body[message](r).Password != s.Password {
		reply(w, http.StatusUnauthorized, message{Message: "authentication failed"})
		return
	}
	reply(w, http.StatusCreated, message{Token: APIKey})
}

func (s *Server) setting(w http.ResponseWriter, r *http.Request) {
	if r.Method == http.MethodPut {
		s.ServerURL = body[message](r).Value
	}
	reply(w, http.StatusOK, message{Value: s.ServerURL})
}

func (s *Server) collection(w http.ResponseWriter, r *http.Request) {
	if r.Method == http.MethodGet {
		found := list[*cluster]{Data: []*cluster{{Name: "local", ID: "local", State: "active"}}}
		if c := s.find(func(c *cluster) bool { return c.Name == r.FormValue("name") }); c != nil {
			found.Data = append(found.Data, c)
		}
		reply(w, http.StatusOK, found)
		return
	}
	c := &cluster{Name: body[cluster](r).Name, ID: fmt.Sprintf("c-%d", len(s.clusters)), State: "pending", Message: "Cluster agent is not connected"}
	if s.Modern {
		c.State = "active"
		c.Message = ""
	}
	if s.AlwaysActive {
		c.markConnected()
	}
	s.clusters = append(s.clusters, c)
	reply(w, http.StatusCreated, c)
}

func (s *Server) cluster(w http.ResponseWriter, r *http.Request) {
	c := s.find(func(c *cluster) bool { return c.ID == r.PathValue("id") })
	if c == nil {
		http.NotFound(w, r)
		return
	}
	c.removed = r.Method == http.MethodDelete
	reply(w, http.StatusOK, c)
}

func (s *Server) tokens(w http.ResponseWriter, r *http.Request) {
	id := cmp.Or(r.URL.Query().Get("clusterId"), body[token](r).ClusterID)
	c := s.find(func(c *cluster) bool { return c.ID == id })
	if c == nil {
		http.NotFound(w, r)
		return
	}
	var found list[token]
	switch c.asked++; {
	case c.asked == 1:
		reply(w, http.StatusForbidden, message{Message: "the owner has no role yet"})
		return
	case r.Method == http.MethodPost:
		c.token = strings.ToLower(rand.Text() + rand.Text())
		reply(w, http.StatusCreated, token{ClusterID: id})
		return
	case c.token != "" && s.Modern:
		found.Data = []token{{ClusterID: id, Token: c.token, ManifestURL: s.ServerURL + "/v3/import/{token}_" + id + ".yaml"}}
	case c.token != "":
		found.Data = []token{{ClusterID: id, Token: c.token, ManifestURL: s.ServerURL + "/v3/import/" + c.token + "_" + id + ".yaml"}}
	}
	reply(w, http.StatusOK, found)
}

func (s *Server) serveManifest(w http.ResponseWriter, r *http.Request) {
	c := s.find(func(c *cluster) bool { return r.PathValue("file") == c.token+"_"+c.ID+".yaml" })
	if c == nil {
		http.NotFound(w, r)
		return
	}
	fmt.Fprint(w, Manifest(s.ServerURL, c.token))
}

// Manifest has an agent that prints its token, and connects to port 80 of the server.
func Manifest(serverURL, token string) string {
	return strings.NewReplacer("{server}", serverURL, "{token}", base64.StdEncoding.EncodeToString([]byte(token))).Replace(importTemplate)
}

func (s *Server) connect(w http.ResponseWriter, r *http.Request) {
	c := s.find(func(c *cluster) bool { return c.token != "" && c.token == r.Header.Get("X-Api-Tunnel-Token") })
	if c == nil {
		http.NotFound(w, r)
		return
	}
	c.markConnected()
}
