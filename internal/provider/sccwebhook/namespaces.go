package sccwebhook

import (
	"context"
	"encoding/json"
	"hash/crc32"

	admissionv1 "k8s.io/api/admission/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/gauntlet-e2e/gauntlet/internal/rules/scc"
)

// allocate annotates a namespace with the ID ranges that it lacks, and refuses one whose ranges are malformed.
func allocate(request *admissionv1.AdmissionRequest) ([]operation, error) {
	var namespace corev1.Namespace
	if err := json.Unmarshal(request.Object.Raw, &namespace); err != nil {
		return nil, err
	}
	// OpenShift takes the next free block, which would make a verdict depend on the order of the cases.
	const blocks = 100_000
	annotations := scc.Annotate(namespace.Annotations, int(crc32.ChecksumIEEE([]byte(namespace.Name))%blocks))
	if _, err := scc.ReadRanges(annotations); err != nil {
		return nil, malformed(err)
	}
	return []operation{{Op: "add", Path: "/metadata/annotations", Value: annotations}}, nil
}

// annotateExisting patches the namespaces that are older than the webhook, so that they get their ranges too.
func (s *Server) annotateExisting(ctx context.Context) error {
	namespaces := s.client.Typed.CoreV1().Namespaces()
	list, err := namespaces.List(ctx, metav1.ListOptions{})
	for i := 0; err == nil && i < len(list.Items); i++ {
		_, err = namespaces.Patch(ctx, list.Items[i].Name, types.MergePatchType, []byte("{}"), metav1.PatchOptions{})
	}
	return err
}
