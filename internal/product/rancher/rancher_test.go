package rancher_test

import (
	"context"
	"encoding/base64"
	"encoding/pem"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	. "github.com/onsi/gomega"

	"github.com/gauntlet-e2e/gauntlet/framework/manifest"
	"github.com/gauntlet-e2e/gauntlet/internal/product/rancher"
	"github.com/gauntlet-e2e/gauntlet/internal/report/secret"
	"github.com/gauntlet-e2e/gauntlet/internal/testenv/rancherdouble"
)

const (
	password = "correct horse battery"
	stall    = 300 * time.Millisecond
)

// mishap handles a request in the double's place, or else returns false. It is given the count of that method and path.
type mishap func(count int, w http.ResponseWriter, r *http.Request, double http.Handler) bool

func serve(t *testing.T, double *rancherdouble.Server, interfere mishap) rancher.Options {
	var mutex sync.Mutex
	counts := map[string]int{}
	server := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		mutex.Lock()
		counts[r.Method+r.URL.Path]++
		count := counts[r.Method+r.URL.Path]
		mutex.Unlock()
		if interfere == nil || !interfere(count, w, r, double) {
			double.ServeHTTP(w, r)
		}
	}))
	t.Cleanup(server.Close)
	authority := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw})
	return rancher.Options{URL: server.URL + "/", Authority: string(authority), Password: password}
}

func newDouble() *rancherdouble.Server {
	return &rancherdouble.Server{Password: password, ServerURL: "https://pods-only.invalid"}
}

func register(ctx context.Context, options rancher.Options) (*rancher.Import, error) {
	client, err := rancher.Connect(ctx, options, stall, &secret.Set{})
	if err != nil {
		return nil, err
	}
	imported := client.NewImport("gauntlet-test")
	objects, err := imported.Register(ctx)
	if err == nil && !slices.ContainsFunc(objects, rancher.IsAgent) {
		err = errors.New("there is no agent")
	}
	return imported, err
}

func connectAgent(double *rancherdouble.Server) {
	tokens, _ := double.Tokens()
	request := httptest.NewRequest(http.MethodGet, "/v3/connect/register", nil)
	request.Header.Set("X-Api-Tunnel-Token", tokens[0])
	double.ServeHTTP(httptest.NewRecorder(), request)
}

func firstTime(answer func(http.ResponseWriter, *http.Request, http.Handler)) mishap {
	return func(count int, w http.ResponseWriter, r *http.Request, double http.Handler) bool {
		if count == 1 {
			answer(w, r, double)
		}
		return count == 1
	}
}

func TestAnImportGetsOverWhatPasses(t *testing.T) {
	for name, interfere := range map[string]mishap{
		"nothing": nil,
		"unavailable": firstTime(func(w http.ResponseWriter, _ *http.Request, _ http.Handler) {
			w.WriteHeader(http.StatusServiceUnavailable)
		}),
		"throttled": firstTime(func(w http.ResponseWriter, _ *http.Request, _ http.Handler) {
			w.WriteHeader(http.StatusTooManyRequests)
		}),
		"slow": firstTime(func(_ http.ResponseWriter, r *http.Request, _ http.Handler) {
			_, _ = io.Copy(io.Discard, r.Body)
			<-r.Context().Done()
		}),
		"lost reply": firstTime(func(_ http.ResponseWriter, r *http.Request, double http.Handler) {
			double.ServeHTTP(httptest.NewRecorder(), r)
			panic(http.ErrAbortHandler)
		}),
		"a proxy's page": firstTime(func(w http.ResponseWriter, _ *http.Request, _ http.Handler) { fmt.Fprint(w, "<html>starting</html>") }),
	} {
		for _, modern := range []bool{false, true} {
			t.Run(fmt.Sprint(name, " ", modern), func(t *testing.T) {
				t.Parallel()
				g := NewWithT(t)
				double := newDouble()
				double.Modern = modern
				imported, err := register(t.Context(), serve(t, double, interfere))
				g.Expect(err).NotTo(HaveOccurred())
				before := map[bool]string{false: "pending: Cluster agent is not connected", true: "active and not connected"}
				g.Expect(imported.Status(t.Context())).To(Equal(rancher.Status{Text: before[modern]}))
				connectAgent(double)
				g.Expect(imported.AwaitActive(t.Context(), time.Minute)).To(HaveField("Active", true))
				g.Expect(imported.Remove(t.Context())).To(Succeed())
				tokens, left := double.Tokens()
				g.Expect(tokens).To(HaveLen(1))
				g.Expect(left).To(BeZero())
			})
		}
	}
}

func onPath(prefix string, answer http.HandlerFunc) mishap {
	return func(_ int, w http.ResponseWriter, r *http.Request, _ http.Handler) bool {
		if strings.HasPrefix(r.URL.Path, prefix) {
			answer(w, r)
		}
		return strings.HasPrefix(r.URL.Path, prefix)
	}
}

func TestAFailureSaysWhatToDoAndQuotesNoSecret(t *testing.T) {
	const wrongKey = "token-wrong:zzzzzzzzzzzzzzzzzzzz"
	for want, test := range map[string]struct {
		change    func(*rancher.Options, *rancherdouble.Server)
		interfere mishap
	}{
		"401 Unauthorized authentication failed": {change: func(o *rancher.Options, _ *rancherdouble.Server) { o.Password = "another password" }},
		"not with Bearer REDACTED":               {change: func(o *rancher.Options, _ *rancherdouble.Server) { o.Token = wrongKey }},
		"name its authority with --rancher-ca":   {change: func(o *rancher.Options, _ *rancherdouble.Server) { o.Authority = "" }},
		"server-url: it is not set":              {change: func(_ *rancher.Options, s *rancherdouble.Server) { s.ServerURL = "" }},
		"logging in to Rancher as admin: 307": {interfere: onPath("/v3-public", func(w http.ResponseWriter, r *http.Request) {
			http.Redirect(w, r, "/elsewhere", http.StatusTemporaryRedirect)
		})},
		"last seen: 500 Internal Server Error /v3/import/REDACTED": {interfere: onPath("/v3/import", func(w http.ResponseWriter, r *http.Request) {
			w.WriteHeader(http.StatusInternalServerError)
			fmt.Fprintf(w, `{"message": %q}`, r.URL.Path)
		})},
		"no manifest with the agent": {interfere: onPath("/v3/import", func(w http.ResponseWriter, _ *http.Request) {
			fmt.Fprint(w, "{apiVersion: v1, kind: Namespace, metadata: {name: cattle-system}}")
		})},
	} {
		t.Run(want, func(t *testing.T) {
			t.Parallel()
			g := NewWithT(t)
			double := newDouble()
			options := serve(t, double, test.interfere)
			if test.change != nil {
				test.change(&options, double)
			}
			ctx, cancel := context.WithTimeout(t.Context(), 5*time.Second)
			defer cancel()
			_, err := register(ctx, options)
			g.Expect(err).To(MatchError(ContainSubstring(want)))
			tokens, _ := double.Tokens()
			for _, secret := range append(tokens, options.Password, wrongKey, rancherdouble.APIKey) {
				g.Expect(err.Error()).NotTo(ContainSubstring(secret))
			}
		})
	}
}

func TestOnlyTheServersOwnWordMakesAClusterActive(t *testing.T) {
	for reply, want := range map[string]OmegaMatcher{
		`{"id": "c-0", "state": "provisioning"}`:                                                     Equal("provisioning"),
		`{"id": "c-0", "state": "active", "conditions": [{"type": "Connected", "status": "False"}]}`: Equal("active and not connected"),
		`{"id": "local", "state": "active"}`:                                                         ContainSubstring("the reply is not about the cluster"),
		`active`:                                                                                     ContainSubstring("not that of Rancher's API"),
	} {
		t.Run(reply, func(t *testing.T) {
			t.Parallel()
			g := NewWithT(t)
			imported, err := register(t.Context(), serve(t, newDouble(), onPath("/v3/clusters/", func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, reply) })))
			g.Expect(err).NotTo(HaveOccurred())
			status, err := imported.AwaitActive(t.Context(), stall)
			if err != nil {
				status = rancher.Status{Text: err.Error()}
			}
			g.Expect(status).To(And(HaveField("Active", false), HaveField("Text", want)))
		})
	}
}

func TestEveryFormOfATokenIsHidden(t *testing.T) {
	const token = "abcdefghij0123456789klmnopqrst"
	g := NewWithT(t)
	objects, err := manifest.Read("import.yaml", []byte(rancherdouble.Manifest("https://rancher.invalid", token)))
	g.Expect(err).NotTo(HaveOccurred())
	var secrets secret.Set
	secrets.AddFrom(objects)
	secrets.Add("", "short")
	g.Expect(secrets.Hide(token + " " + token[:15] + "... " + base64.StdEncoding.EncodeToString([]byte(token)))).To(Equal("REDACTED REDACTED... REDACTED"))
	g.Expect(secrets.Hide("a short token starting with unknown1")).To(Equal("a short token starting with REDACTED"))
}
