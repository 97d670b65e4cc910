package secret

import (
	"testing"

	. "github.com/onsi/gomega"

	"github.com/gauntlet-e2e/gauntlet/framework/manifest"
)

func TestEachFormOfASecretIsHiddenAndNothingElse(t *testing.T) {
	g := NewWithT(t)
	objects, err := manifest.Read("f", []byte(`
{apiVersion: v1, kind: Secret, metadata: {name: s, namespace: cattle-system}, data: {a: aHVudGVyMgo=, b: not base64},
 stringData: {namespace: cattle-system, user: admin, quoted: 'say "this"', number: 12345678, type: Bearer, file: "a line of a long file\nand one more line of it"}}
---
{apiVersion: v1, kind: ConfigMap, metadata: {name: c}, data: {a: public-value}}`))
	g.Expect(err).NotTo(HaveOccurred())
	var secrets Set
	secrets.AddFrom(objects)
	secrets.AddPatch(manifest.Patch{Object: manifest.Ref{Kind: "Secret"}, Content: []byte(`[{"op": "replace", "path": "/data/a", "value": "cGF0Y2hlZA=="}]`)})
	secrets.AddPatch(manifest.Patch{Object: manifest.Ref{Kind: "Secret"}, Content: []byte(`{"stringData": {"a": "p&ssword", "b": 87654321, "c": "db://u:c2VjcmV0cw==@h"}}`)})
	g.Expect([]bool{secrets.Has("c2VjcmV0cw=="), secrets.Has("public-value")}).To(Equal([]bool{true, false}))
	g.Expect(secrets.HideValues("a line of a long file hunter2")).To(Equal("a line of a long file REDACTED"))
	g.Expect(new(Set).Hide("Bearer token expected")).To(Equal("Bearer token expected"))
	for text, want := range map[string]string{
		"hunter2 aHVudGVyMgo= not base64 12345678 patched":            "REDACTED REDACTED REDACTED REDACTED REDACTED",
		`value: "say \"this\""`:                                       `value: "REDACTED"`,
		"12:00 a line of a long file\n12:01 and one more line of it":  "12:00 REDACTED\n12:01 REDACTED",
		"cattle-system admin public-value replace":                    "cattle-system admin public-value replace",
		"-----BEGIN EC PRIVATE KEY-----\nMHcCAQEE\nIBc=\n-----END":    "-----BEGIN EC PRIVATE KEY-----REDACTED\n-----END",
		`patch: "{\"a\":\"p\\u0026ssword\"}" 87654321`:                `patch: "{\"a\":\"REDACTED\"}" REDACTED`,
		"client-key-data: LS0tLS1CRUdJTg==\nuser":                     "client-key-data: REDACTED\nuser",
		"token eyJhbGciOiJSUzI1NiJ9.eyJzdWIiOiJ3ZWIifQ.c2lnbmVk sent": "token REDACTED sent",
		"Authorization: Bearer 0123456789abcdef.0123":                 "Authorization: REDACTED REDACTED",
	} {
		g.Expect(secrets.Hide(text)).To(Equal(want))
	}
}
