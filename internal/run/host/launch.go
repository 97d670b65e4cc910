package host

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"

	"k8s.io/client-go/tools/clientcmd"

	"github.com/gauntlet-e2e/gauntlet/framework/asset"
	"github.com/gauntlet-e2e/gauntlet/framework/manifest"
	"github.com/gauntlet-e2e/gauntlet/internal/base/pki"
	"github.com/gauntlet-e2e/gauntlet/internal/base/process"
	"github.com/gauntlet-e2e/gauntlet/internal/base/timeout"
	"github.com/gauntlet-e2e/gauntlet/internal/kube"
	"github.com/gauntlet-e2e/gauntlet/internal/product"
	"github.com/gauntlet-e2e/gauntlet/internal/product/launch"
	"github.com/gauntlet-e2e/gauntlet/internal/run/deploy"
)

// deadProxy is given to the engines as their proxy, so that no request of a policy's leaves this machine.
const deadProxy = "http://127.0.0.1:1"

// launch returns once the API server calls the engine.
func (h *Host) launch(ctx context.Context, engine product.Hosted, policies []manifest.Object) error {
	program := engine.Program()
	programDir, err := h.Assets.Program(ctx, program, h.Progress)
	if err != nil {
		return err
	}
	h.Progress.Begin("starting " + engine.Name())
	ctx, cancel := timeout.Within(ctx, h.Timeouts.Start, "starting "+engine.Name())
	defer cancel()

	request, err := h.newRequest(ctx, program.Name, programDir)
	if err != nil {
		return err
	}
	request.Policies = slices.DeleteFunc(slices.Clone(policies), func(object manifest.Object) bool { return !engine.Reads(object) })
	plan, err := engine.Launch(request)
	if err != nil {
		return err
	}
	own := deploy.New(deploy.Target{Client: h.Client, Timeouts: h.Timeouts})
	isWebhook := func(object manifest.Object) bool { return object.Role() == manifest.Callout }
	err = own.Namespaces(ctx, plan.Objects)
	if err == nil {
		err = own.Prerequisites(ctx, slices.DeleteFunc(slices.Clone(plan.Objects), isWebhook))
	}
	if err = errors.Join(err, own.Refused()); err != nil {
		return err
	}
	if err := h.run(filepath.Join(programDir, program.Name), request.Dir, plan); err != nil {
		return err
	}
	if err := awaitListener(ctx, request.Port); err != nil {
		return timeout.Cause(ctx, err)
	}
	for _, object := range plan.Objects {
		if isWebhook(object) {
			err = errors.Join(err, h.Client.Objects.Create(ctx, object.Body))
		}
	}
	if err != nil {
		return err
	}
	return timeout.Poll(ctx, func(ctx context.Context) error { return engine.Answers(ctx, h.Client) })
}

// newRequest gives an engine its folder, its credentials and a free port.
func (h *Host) newRequest(ctx context.Context, name, programDir string) (request launch.Request, _ error) {
	request.Dir = filepath.Join(h.WorkDir, name)
	request.Kubeconfig = filepath.Join(request.Dir, "kubeconfig")
	text, readErr := os.ReadFile(filepath.Join(programDir, asset.ManifestName))
	authority, err := pki.NewAuthority("gauntlet-" + name)
	if err = errors.Join(err, readErr, os.Mkdir(request.Dir, 0o700)); err != nil {
		return request, err
	}
	request.Manifest = string(text)
	request.Authority = authority.PEM()
	if request.Serving, err = authority.IssueServer(name); err != nil {
		return request, err
	}
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", "127.0.0.1:0")
	if err != nil {
		return request, fmt.Errorf("choosing a port: %w", err)
	}
	_, request.Port, err = net.SplitHostPort(listener.Addr().String())
	return request, errors.Join(err, listener.Close(),
		os.WriteFile(filepath.Join(request.Dir, launch.CertFile), request.Serving.Cert, 0o600),
		os.WriteFile(filepath.Join(request.Dir, launch.KeyFile), request.Serving.Key, 0o600),
		clientcmd.WriteToFile(kube.Kubeconfig(name, h.Client.RESTConfig()), request.Kubeconfig),
	)
}

func (h *Host) run(program, dir string, plan launch.Plan) error {
	command := exec.Command(program, plan.Flags...)
	command.Dir = dir
	// Nothing of the user's environment reaches it. Rarer garbage collection shortens the start.
	command.Env = append([]string{"GOGC=300", "HOME=" + dir, "TMPDIR=" + dir, "HTTP_PROXY=" + deadProxy, "HTTPS_PROXY=" + deadProxy}, plan.Env...)
	stop, err := process.Supervise(command, filepath.Join(h.LogDir, filepath.Base(program)+".log"), h.Fail)
	if err == nil {
		h.stops = append(h.stops, stop)
	}
	return err
}

func awaitListener(ctx context.Context, port string) error {
	return timeout.Poll(ctx, func(ctx context.Context) error {
		connection, err := new(net.Dialer).DialContext(ctx, "tcp", "127.0.0.1:"+port)
		if err != nil {
			return err
		}
		return connection.Close()
	})
}
