package probe

import (
	"cmp"
	"context"
	"crypto/tls"
	_ "embed"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"strconv"
	"strings"
	"time"

	"k8s.io/client-go/tools/remotecommand"
	"k8s.io/client-go/util/exec"

	"github.com/gauntlet-e2e/gauntlet/internal/kube"
)

//go:embed connect.bash
var connectScript string

// tryBound ends a request that gets no answer, such as one that a network policy drops.
const tryBound = 10 * time.Second

// askService sends the request to the Service's name over a connection that the caller makes, so that DNS, the Service's routing and
// the network policies all take part.
func (q Question) askService(ctx context.Context) (body string, status int, _ error) {
	host := q.Object.Name + "." + q.Object.Namespace + ".svc"
	port := strconv.Itoa(q.HTTP.Port)
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, q.HTTP.Scheme+"://"+net.JoinHostPort(host, port)+"/"+strings.TrimPrefix(q.HTTP.Path, "/"), nil)
	if err != nil {
		return "", 0, err
	}
	near, far := net.Pipe()
	defer near.Close()
	ended := make(chan error, 1)
	go func() {
		ended <- q.connect(ctx, far, host, port)
		far.Close()
	}()
	transport := &http.Transport{
		DialContext: func(context.Context, string, string) (net.Conn, error) { return near, nil },
		// A certificate in a cluster is seldom signed by a known authority. The kubelet's probes do not check it either.
		TLSClientConfig:   &tls.Config{InsecureSkipVerify: true},
		DisableKeepAlives: true,
	}
	response, err := transport.RoundTrip(request)
	if err != nil {
		near.Close()
		return "", 0, fmt.Errorf("from the namespace %s: %w", q.HTTP.From, cmp.Or(<-ended, err))
	}
	defer response.Body.Close()
	content, err := io.ReadAll(io.LimitReader(response.Body, kube.MaxOutput))
	return string(content), response.StatusCode, err
}

// connect carries the connection through the caller until either end closes it.
func (q Question) connect(ctx context.Context, connection net.Conn, host, port string) error {
	const timedOut = 124
	command := []string{"timeout", fmt.Sprint(tryBound.Seconds()), "bash", "-c", connectScript, "connect", host, port}
	var complaint strings.Builder
	err := q.Client.Stream(ctx, q.Caller, q.Caller.Spec.Containers[0].Name, command, remotecommand.StreamOptions{Stdin: connection, Stdout: connection, Stderr: &complaint})
	exit, hasExited := errors.AsType[exec.CodeExitError](err)
	switch {
	case ctx.Err() != nil, exit.Code == timedOut:
		return fmt.Errorf("%s:%s gives no answer", host, port)
	case hasExited && complaint.Len() > 0:
		// The cause ends the first line, after the script's name and line number.
		line, _, _ := strings.Cut(complaint.String(), "\n")
		parts := strings.Split(line, ": ")
		return fmt.Errorf("%s:%s: %s", host, port, parts[len(parts)-1])
	default:
		return err
	}
}
