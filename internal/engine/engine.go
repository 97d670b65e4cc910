// Package engine works with Docker and Podman.
package engine

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"strings"
	"time"

	"github.com/gauntlet-e2e/gauntlet/internal/base/process"
	"github.com/gauntlet-e2e/gauntlet/internal/base/timeout"
)

// Engine is the program that manages containers. Its commands end with their context.
type Engine string

// The engines.
const (
	Docker Engine = "docker"
	Podman Engine = "podman"
)

// Silence is how long an engine or a node may say nothing before it counts as hung.
const Silence = 10 * time.Second

// Find returns the engine that is installed. It looks only at programs and settings, and contacts no daemon.
func Find(ctx context.Context) (Engine, error) {
	const advice = "install Docker or Podman"
	switch {
	case Docker.installed() && Podman.installed():
		// Podman's packages can install it under the name docker too.
		if version, _ := Docker.Ask(ctx, "--version"); strings.HasPrefix(version, "podman") || hasOnlyDockerClient(ctx) {
			return Podman, nil
		}
		return Docker, nil
	case Podman.installed():
		return Podman, nil
	case !Docker.installed():
		return "", errors.New("neither docker nor podman is on PATH; " + advice)
	case hasOnlyDockerClient(ctx):
		return "", errors.New("only Docker's client is installed; " + advice + ", or name an engine with DOCKER_HOST")
	default:
		return Docker, nil
	}
}

// hasOnlyDockerClient reports whether this machine has no daemon at all, which skips cases. A daemon that is down is an error.
func hasOnlyDockerClient(ctx context.Context) bool {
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
	host, _ := Docker.Ask(ctx, "context", "inspect", "--format", "{{.Endpoints.docker.Host}}")
	return host
}

func (e Engine) installed() bool {
	_, err := exec.LookPath(string(e))
	return err == nil
}

// Stream runs a command to its end. The error has its standard error.
func (e Engine) Stream(ctx context.Context, input io.Reader, output io.Writer, arguments ...string) error {
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	var stderr bytes.Buffer
	command := exec.Command(string(e), arguments...)
	command.Stdin = input
	command.Stdout = output
	command.Stderr = &stderr
	// Do not wait for ever on a blocked input after the command has ended.
	command.WaitDelay = Silence
	err := process.Run(ctx, command)
	if text := strings.TrimSpace(stderr.String()); err != nil && text != "" {
		return fmt.Errorf("%w: %s", err, text)
	}
	return err
}

// Ask runs a command that a working engine answers at once, and returns its output.
func (e Engine) Ask(ctx context.Context, arguments ...string) (string, error) {
	ctx, cancel := timeout.Within(ctx, Silence, fmt.Sprintf("`%s %s`", e, arguments[0]))
	defer cancel()
	var answer strings.Builder
	err := e.Stream(ctx, nil, &answer, arguments...)
	return strings.TrimSpace(answer.String()), err
}

// Containers lists the containers that have a label, written KEY=VALUE, running or not.
func (e Engine) Containers(ctx context.Context, label string) ([]string, error) {
	names, err := e.Ask(ctx, "ps", "--all", "--filter", "label="+label, "--format", "{{.Names}}")
	if err != nil && ctx.Err() == nil {
		return nil, fmt.Errorf("%s does not answer; start it, and check that `%s ps` works: %w", e, e, err)
	}
	return strings.Fields(names), err
}

// HasImage reports whether the engine has an image. It is also false if the engine does not answer.
func (e Engine) HasImage(ctx context.Context, reference string) bool {
	_, err := e.Ask(ctx, "image", "inspect", "--format", "{{.Id}}", reference)
	return err == nil
}

// ExplainMissing returns the given error for a missing image, unless the engine has stopped answering. Such an engine
// seems to have no images, and that must be an error and not a skip.
func (e Engine) ExplainMissing(ctx context.Context, missing error) error {
	_, err := e.Containers(ctx, LabelOf(""))
	return cmp.Or(err, missing)
}

// Remove deletes the containers that have a label, and their volumes. It leaves their network, which others share.
func (e Engine) Remove(ctx context.Context, label string) error {
	// An engine refuses to remove a container that it is still creating, or removing for a process that was killed.
	return timeout.Poll(ctx, func(ctx context.Context) error {
		names, err := e.Containers(ctx, label)
		if err != nil {
			return timeout.Final(fmt.Errorf("removing the containers of %s: %w", label, err))
		}
		if len(names) == 0 {
			return nil
		}
		if err := e.Stream(ctx, nil, nil, append([]string{"rm", "--force", "--volumes"}, names...)...); err != nil {
			return err
		}
		if err := e.removeNamedVolumes(ctx, names); err != nil {
			return timeout.Final(err)
		}
		return fmt.Errorf("%s had the nodes %s", e, strings.Join(names, ", "))
	})
}

// removeNamedVolumes is needed on Podman, where kind creates each node's volume separately and labels it with the node's name.
func (e Engine) removeNamedVolumes(ctx context.Context, nodes []string) error {
	if e != Podman {
		return nil
	}
	for _, node := range nodes {
		volumes, err := e.Ask(ctx, "volume", "ls", "--quiet", "--filter", "label="+node)
		if err == nil && volumes != "" {
			err = e.Stream(ctx, nil, nil, append([]string{"volume", "rm", "--force"}, strings.Fields(volumes)...)...)
		}
		if err != nil {
			return fmt.Errorf("removing the volume of %s: %w", node, err)
		}
	}
	return nil
}

// Site returns the engine's name and, for Docker, its address.
func (e Engine) Site(ctx context.Context) string {
	if e != Docker {
		return string(e)
	}
	return "docker at " + dockerHost(ctx)
}

// DefaultNetwork is the network of a container that names none.
func (e Engine) DefaultNetwork() string {
	if e == Podman {
		return "podman"
	}
	return "bridge"
}

// Exec runs a command in a container.
func (e Engine) Exec(ctx context.Context, container string, input io.Reader, output io.Writer, command ...string) error {
	if len(command) == 0 {
		return fmt.Errorf("no command was given to run on %s", container)
	}
	arguments := []string{"exec"}
	if input != nil {
		arguments = append(arguments, "--interactive")
	}
	if err := e.Stream(ctx, input, output, append(append(arguments, container), command...)...); err != nil {
		return fmt.Errorf("%s on %s: %w", command[0], container, err)
	}
	return nil
}
