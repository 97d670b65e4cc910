package cisaudit

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"

	"github.com/gauntlet-e2e/gauntlet/framework/result"
	"github.com/gauntlet-e2e/gauntlet/internal/base/timeout"
	"github.com/gauntlet-e2e/gauntlet/internal/rules/proof"
)

// catchUpBound is for the API server to write an audit record, and for its admission to see a changed service account.
const catchUpBound = 3 * time.Second

// prove runs the proofs of behaviour. The error names those that failed.
func (a *auditor) prove(ctx context.Context) ([]result.Control, error) {
	return proof.Run(ctx, []proof.Proof{
		{Name: "an anonymous request is refused", Prove: a.proveAuthentication},
		{Name: "Secrets are encrypted at rest", Prove: a.proveEncryption},
		{Name: "the audit log is kept", Prove: a.proveAuditLog},
		{Name: "kubelets protect the kernel's defaults", Prove: a.proveKernelDefaults},
		{Name: "the default service account mounts no token", Prove: a.proveNoAutomount},
	})
}

// proveAuthentication asks for the version, which RBAC gives to anyone who gets past authentication.
func (a *auditor) proveAuthentication(ctx context.Context) (string, error) {
	anonymous, err := kubernetes.NewForConfig(rest.AnonymousClientConfig(a.client.RESTConfig()))
	if err != nil {
		return "", err
	}
	askVersion := func(client kubernetes.Interface) error {
		return client.CoreV1().RESTClient().Get().AbsPath("/version").Do(ctx).Error()
	}
	if err := askVersion(a.client.Typed); err != nil {
		return "", fmt.Errorf("the administrator's request failed: %w", err)
	}
	switch err := askVersion(anonymous); {
	case err == nil:
		return "", errors.New("a request with no credentials was answered")
	case !apierrors.IsUnauthorized(err):
		return "", fmt.Errorf("a request with no credentials did not get 401: %w", err)
	}
	return "/version gives 401 without credentials, and answers with them", nil
}

// proveEncryption searches etcd's files for a new Secret. It writes a ConfigMap after it: once that is in the files, so is the Secret.
func (a *auditor) proveEncryption(ctx context.Context) (string, error) {
	dataDir := cmp.Or(a.traits.EmbeddedEtcd, a.found.etcd.file("--data-dir"))
	if dataDir == "" {
		return "", errors.New("etcd has no --data-dir, so its data cannot be found")
	}
	core := a.client.Typed.CoreV1()
	named := metav1.ObjectMeta{Name: "at-rest"}
	hidden := rand.Text()
	plain := rand.Text()
	secret := &corev1.Secret{ObjectMeta: named, StringData: map[string]string{"marker": hidden}}
	if _, err := core.Secrets(a.namespace).Create(ctx, secret, metav1.CreateOptions{}); err != nil {
		return "", fmt.Errorf("creating a Secret: %w", err)
	}
	configMap := &corev1.ConfigMap{ObjectMeta: named, Data: map[string]string{"marker": plain}}
	if _, err := core.ConfigMaps(a.namespace).Create(ctx, configMap, metav1.CreateOptions{}); err != nil {
		return "", fmt.Errorf("creating a ConfigMap: %w", err)
	}
	found, err := a.etcdMachine().Exec(ctx, strings.NewReader(hidden+"\n"+plain+"\n"),
		"grep", "--recursive", "--text", "--only-matching", "--no-filename", "--fixed-strings", "--file=-", dataDir)
	switch {
	case strings.Contains(string(found), hidden):
		return "", errors.New("a new Secret is in etcd's files in plain text")
	case err != nil:
		return "", fmt.Errorf("searching etcd's files for a new ConfigMap: %w", err)
	}
	return "etcd's files have a new ConfigMap in plain text, and not a new Secret", nil
}

func (a *auditor) proveAuditLog(ctx context.Context) (string, error) {
	log := a.found.apiServer.file(auditLogFlag)
	if log == "" {
		return "", errors.New("the API server has no " + auditLogFlag)
	}
	if withRKE2AuditPolicy(a.found, a.hardening) != "" {
		// Before 1.22 the file comes with its first record.
		if _, err := a.traits.ControlPlane.Exec(ctx, nil, "test", "-f", log); err != nil && a.found.kubernetes.AtLeast(1, 22, 0) {
			return "", fmt.Errorf("there is no audit log: %w", err)
		}
		return "the log is set up, with RKE2's default policy, which logs nothing", nil
	}
	ctx, cancel := timeout.Within(ctx, catchUpBound, "finding this audit's own requests in the audit log")
	defer cancel()
	return "the log has a record of this audit's own requests", timeout.Poll(ctx, func(ctx context.Context) error {
		_, err := a.traits.ControlPlane.Exec(ctx, nil, "grep", "--quiet", "--fixed-strings", `"namespace":"`+a.namespace+`"`, log)
		return err
	})
}

func (a *auditor) proveKernelDefaults(context.Context) (string, error) {
	found := onKubelets(on(protectKernelDefaults))(a.found)
	if found.status != result.Met {
		return "", errors.New(found.detail)
	}
	return found.detail, nil
}

// proveNoAutomount compares with the audit's own namespace, whose default account is as Kubernetes made it.
func (a *auditor) proveNoAutomount(ctx context.Context) (string, error) {
	mounted, err := a.mountsToken(ctx, a.namespace)
	if err != nil {
		return "", err
	}
	if !mounted {
		return "", errors.New("a pod got no token even in a new namespace")
	}
	ctx, cancel := timeout.Within(ctx, catchUpBound, "waiting for admission to see the service account")
	defer cancel()
	return "a pod gets no token in the namespace default, and gets one in a new namespace", timeout.Poll(ctx, func(ctx context.Context) error {
		mounted, err := a.mountsToken(ctx, metav1.NamespaceDefault)
		if mounted {
			return errors.New("a pod in the namespace default got a token")
		}
		return err
	})
}

func (a *auditor) mountsToken(ctx context.Context, namespace string) (bool, error) {
	admitted, err := a.dryRun(ctx, namespace, toolboxPod("token"))
	if err != nil {
		return false, fmt.Errorf("trying a pod in %s: %w", namespace, err)
	}
	return slices.ContainsFunc(admitted.Spec.Containers[0].VolumeMounts, func(mount corev1.VolumeMount) bool {
		return mount.MountPath == "/var/run/secrets/kubernetes.io/serviceaccount"
	}), nil
}
