package controlplane

import (
	"os"
	"testing"

	. "github.com/onsi/gomega"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"

	"github.com/gauntlet-e2e/gauntlet/framework/cluster"
	"github.com/gauntlet-e2e/gauntlet/framework/release"
	"github.com/gauntlet-e2e/gauntlet/internal/testenv"
)

func TestASeededServerHasTheRolesOfAFreshOne(t *testing.T) {
	g := NewWithT(t)
	assets := testenv.Assets(t)
	version, err := release.Kubernetes("1.30")
	g.Expect(err).NotTo(HaveOccurred())
	assets.Binaries, err = assets.Kubernetes(t.Context(), version, []string{apiServer, controllerManager}, nil)
	g.Expect(err).NotTo(HaveOccurred())
	assets.Cache = t.TempDir()

	// The roles that gather others' rules are filled in later, by a controller.
	roles := func(isSeeded bool) (rules map[string][]rbacv1.PolicyRule, seedPath string) {
		plane, err := Start(t.Context(), assets, cluster.Spec{Kubernetes: version, WorkDir: t.TempDir(), LogDir: t.TempDir()}, nil)
		g.Expect(err).NotTo(HaveOccurred())
		defer func() { g.Expect(plane.Stop(t.Context())).To(Succeed()) }()
		g.Expect(plane.isSeeded).To(Equal(isSeeded))
		list, err := kubernetes.NewForConfigOrDie(plane.RESTConfig()).RbacV1().ClusterRoles().List(t.Context(), metav1.ListOptions{})
		g.Expect(err).NotTo(HaveOccurred())
		rules = map[string][]rbacv1.PolicyRule{}
		for _, role := range list.Items {
			if role.AggregationRule == nil {
				rules[role.Name] = role.Rules
			}
		}
		return rules, plane.seedPath()
	}
	fresh, path := roles(false)
	g.Expect(fresh).To(HaveKey("cluster-admin"))
	seeded, _ := roles(true)
	g.Expect(seeded).To(Equal(fresh))

	content, err := os.ReadFile(path)
	g.Expect(err).NotTo(HaveOccurred())
	content[len(content)/2] ^= 1
	g.Expect(os.WriteFile(path, content, 0o600)).To(Succeed())
	mended, _ := roles(false)
	g.Expect(mended).To(Equal(fresh))
}
