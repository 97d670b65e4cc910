package kind

import (
	"testing"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/gauntlet-e2e/gauntlet/framework/profile"
)

func TestStaticPod(t *testing.T) {
	byRequest := corev1.ProbeHandler{HTTPGet: &corev1.HTTPGetAction{Host: "172.18.0.2", Port: intstr.FromInt(6443), Path: "/livez"}}
	kubeadms := &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{Name: apiServer},
		Spec: corev1.PodSpec{Containers: []corev1.Container{{
			Command:       []string{apiServer, "--enable-admission-plugins=NodeRestriction", "--secure-port=6443"},
			LivenessProbe: &corev1.Probe{ProbeHandler: byRequest},
		}}},
	}
	g := NewWithT(t)

	hardened := staticPod(kubeadms, profile.Flags{"enable-admission-plugins": "A,B", "anonymous-auth": "false"}, 0).Spec.Containers[0]
	g.Expect(hardened.Command).To(HaveExactElements(apiServer, "--secure-port=6443", "--anonymous-auth=false", "--enable-admission-plugins=A,B"))
	g.Expect(hardened.LivenessProbe.ProbeHandler).To(Equal(corev1.ProbeHandler{
		TCPSocket: &corev1.TCPSocketAction{Host: "172.18.0.2", Port: intstr.FromInt(6443)},
	}))

	plain := staticPod(kubeadms, nil, 1)
	g.Expect(plain.Spec.Containers[0].Command).To(HaveExactElements(apiServer, "--enable-admission-plugins=NodeRestriction", "--secure-port=6443"))
	g.Expect(plain.Spec.Containers[0].LivenessProbe.ProbeHandler).To(Equal(byRequest))
	g.Expect(plain).NotTo(Equal(staticPod(kubeadms, nil, 2)))
}
