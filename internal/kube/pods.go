package kube

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"regexp"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/kubernetes/scheme"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/remotecommand"
	"k8s.io/client-go/util/exec"
)

// MaxOutput bounds what is read of a log or a response.
const MaxOutput = 16 << 20

// Log returns what a container has written, or its last lines if the options say so.
func (c *Client) Log(ctx context.Context, pod *corev1.Pod, options corev1.PodLogOptions) (string, error) {
	options.LimitBytes = new(int64(MaxOutput))
	log, err := c.Typed.CoreV1().Pods(pod.Namespace).GetLogs(pod.Name, &options).DoRaw(ctx)
	// The kubelet reports a container that has been removed as the content of its log.
	if err == nil && bytes.HasPrefix(log, []byte("unable to retrieve container logs")) {
		return "", errors.New(string(log))
	}
	return string(log), err
}

// Exec runs a command in a container, and returns its standard output and then its standard error.
// The error is for a command that did not run.
func (c *Client) Exec(ctx context.Context, pod *corev1.Pod, container string, command []string) (output string, exitCode int, err error) {
	var stdout, stderr strings.Builder
	err = c.Stream(ctx, pod, container, command, remotecommand.StreamOptions{Stdout: &stdout, Stderr: &stderr})
	exit, exited := errors.AsType[exec.CodeExitError](err)
	if err != nil && !exited {
		return "", 0, err
	}
	return stdout.String() + stderr.String(), exit.Code, nil
}

// Stream runs a command in a container, with the given streams.
func (c *Client) Stream(ctx context.Context, pod *corev1.Pod, container string, command []string, streams remotecommand.StreamOptions) error {
	options := &corev1.PodExecOptions{Container: container, Command: command, Stdin: streams.Stdin != nil, Stdout: true, Stderr: true}
	request := c.Typed.CoreV1().RESTClient().Post().Namespace(pod.Namespace).Resource("pods").Name(pod.Name).SubResource("exec").
		VersionedParams(options, scheme.ParameterCodec)
	executor, err := remotecommand.NewSPDYExecutor(c.config, http.MethodPost, request.URL())
	if err != nil {
		return err
	}
	return executor.StreamWithContext(ctx, streams)
}

// Get sends a GET request to a pod's port through the API server. The path may have a query.
// The error is for a request that did not reach the pod.
func (c *Client) Get(ctx context.Context, pod *corev1.Pod, scheme string, port int, path string) (body string, status int, err error) {
	transport, err := rest.TransportFor(c.config)
	if err != nil {
		return "", 0, err
	}
	proxy := c.Typed.CoreV1().RESTClient().Get().Namespace(pod.Namespace).Resource("pods").
		Name(fmt.Sprintf("%s:%s:%d", scheme, pod.Name, port)).SubResource("proxy").URL()
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, proxy.String()+"/"+strings.TrimPrefix(path, "/"), nil)
	if err != nil {
		return "", 0, err
	}
	// No redirect is followed: the request carries the administrator's credentials.
	response, err := transport.RoundTrip(request)
	if err != nil {
		return "", 0, err
	}
	defer response.Body.Close()
	content, err := io.ReadAll(io.LimitReader(response.Body, MaxOutput))
	// The proxy's own failure must not be taken for a status that the pod was expected to give.
	if response.StatusCode >= http.StatusBadRequest && statusPattern.Match(content) {
		return "", 0, fmt.Errorf("the API server answered in the pod's place: %s", strings.Join(strings.Fields(string(content)), " "))
	}
	return string(content), response.StatusCode, err
}

var statusPattern = regexp.MustCompile(`^\{\s*"kind":\s*"Status"`)

// RunningPods asks a node's kubelet what its container runtime is running. The pods have little but their names.
func (c *Client) RunningPods(ctx context.Context, node string) ([]corev1.Pod, error) {
	var running corev1.PodList
	err := c.Typed.CoreV1().RESTClient().Get().Resource("nodes").Name(node).SubResource("proxy").Suffix("runningpods/").Do(ctx).Into(&running)
	return running.Items, err
}

// KubeletUID returns the UID by which a kubelet knows a pod. For a static pod, this differs from the UID of its mirror.
func KubeletUID(pod metav1.Object) types.UID {
	return cmp.Or(types.UID(pod.GetAnnotations()[corev1.MirrorPodAnnotationKey]), pod.GetUID())
}

// ContainerStatuses returns the statuses of a pod's init containers, and then those of the others.
func ContainerStatuses(pod *corev1.Pod) []corev1.ContainerStatus {
	return slices.Concat(pod.Status.InitContainerStatuses, pod.Status.ContainerStatuses)
}
