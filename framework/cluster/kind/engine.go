package kind

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"strings"
	"time"

	"github.com/gauntlet-e2e/gauntlet/framework/timeout"
	"github.com/gauntlet-e2e/gauntlet/internal/process"
)

// engine is the program that manages containers. Unlike kind's own, its commands end with their context.
type engine string

const (
	docker engine = "docker"
	podman engine = "podman"
)

const (
	// engineSilence is how long an engine or a node may say nothing before it counts as hung.
	engineSilence = 10 * time.Second
	// clusterLabel is kind's label on each of a cluster's containers.
	clusterLabel = "io.x-k8s.kind.cluster"
)

// findEngine looks at programs and settings alone, and asks no daemon.
func findEngine(ctx context.Context) (engine, error) {
	const advice = "install Docker or Podman"
	switch {
	case docker.installed() && podman.installed():
		// Podman's packages can install it under the name docker too.
		if version, _ := docker.ask(ctx, "--version"); strings.HasPrefix(version, "podman") || onlyDockersClient(ctx) {
			return podman, nil
		}
		return docker, nil
	case podman.installed():
		return podman, nil
	case !docker.installed():
		return "", errors.New("neither docker nor podman is on PATH; " + advice)
	case onlyDockersClient(ctx):
		return "", errors.New("only Docker's client is installed; " + advice + ", or name an engine with DOCKER_HOST")
	default:
		return docker, nil
	}
}

// onlyDockersClient tells a machine with no engine, where cases are skipped, from one whose engine is down.
func onlyDockersClient(ctx context.Context) bool {
	const defaultSocket = "/var/run/docker.sock"
	for _, daemon := range []string{"dockerd", "/usr/sbin/dockerd"} {
		if _, err := exec.LookPath(daemon); err == nil {
			return false
		}
	}
	if _, err := os.Lstat(defaultSocket); !errors.Is(err, fs.ErrNotExist) {
		return false
	}
	return dockerHost(ctx) == "unix://"+defaultSocket
}

// dockerHost is where the client would connect.
func dockerHost(ctx context.Context) string {
	host, _ := docker.ask(ctx, "context", "inspect", "--format", "{{.Endpoints.docker.Host}}")
	return host
}

func (e engine) installed() bool {
	_, err := exec.LookPath(string(e))
	return err == nil
}

// stream runs a command to its end. The error has its standard error.
func (e engine) stream(ctx context.Context, input io.Reader, output io.Writer, arguments ...string) error {
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	var complaint bytes.Buffer
	command := exec.Command(string(e), arguments...)
	command.Stdin, command.Stdout, command.Stderr = input, output, &complaint
	// An input that blocks must not keep a command that has ended.
	command.WaitDelay = engineSilence
	err := process.Run(ctx, command)
	if text := strings.TrimSpace(complaint.String()); err != nil && text != "" {
		return fmt.Errorf("%w: %s", err, text)
	}
	return err
}

// ask runs a command that a working engine answers at once.
func (e engine) ask(ctx context.Context, arguments ...string) (string, error) {
	ctx, cancel := timeout.Within(ctx, engineSilence, fmt.Sprintf("`%s %s`", e, arguments[0]))
	defer cancel()
	var answer strings.Builder
	err := e.stream(ctx, nil, &answer, arguments...)
	return strings.TrimSpace(answer.String()), err
}

// containers lists a cluster's containers, running or not.
func (e engine) containers(ctx context.Context, cluster string) ([]string, error) {
	names, err := e.ask(ctx, "ps", "--all", "--filter", "label="+clusterLabel+"="+cluster, "--format", "{{.Names}}")
	if err != nil && ctx.Err() == nil {
		return nil, fmt.Errorf("%s does not answer; start it, and check that `%s ps` works: %w", e, e, err)
	}
	return strings.Fields(names), err
}

func (e engine) hasImage(ctx context.Context, reference string) bool {
	_, err := e.ask(ctx, "image", "inspect", "--format", "{{.Id}}", reference)
	return err == nil
}

// removeCluster leaves the network "kind", which all kind clusters of the machine share.
func (e engine) removeCluster(ctx context.Context, cluster string) error {
	// An engine refuses to remove a container that it is still creating, or removing for a process that was killed.
	return timeout.Poll(ctx, func(ctx context.Context) error {
		names, err := e.containers(ctx, cluster)
		if err != nil {
			return timeout.Final(fmt.Errorf("removing the nodes of %s: %w", cluster, err))
		}
		if len(names) == 0 {
			return nil
		}
		if err := e.stream(ctx, nil, nil, append([]string{"rm", "--force", "--volumes"}, names...)...); err != nil {
			return err
		}
		if err := e.removeNamedVolumes(ctx, names); err != nil {
			return timeout.Final(err)
		}
		return fmt.Errorf("%s had the nodes %s", e, strings.Join(names, ", "))
	})
}

// removeNamedVolumes is for Podman, where kind creates each node's volume apart and labels it with the node's name.
func (e engine) removeNamedVolumes(ctx context.Context, nodes []string) error {
	if e != podman {
		return nil
	}
	for _, node := range nodes {
		volumes, err := e.ask(ctx, "volume", "ls", "--quiet", "--filter", "label="+node)
		if err == nil && volumes != "" {
			err = e.stream(ctx, nil, nil, append([]string{"volume", "rm", "--force"}, strings.Fields(volumes)...)...)
		}
		if err != nil {
			return fmt.Errorf("removing the volume of %s: %w", node, err)
		}
	}
	return nil
}
