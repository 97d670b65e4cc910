package profile

import (
	"crypto/rand"
	"encoding/base64"
	"fmt"
)

// NewEncryptionConfig returns the content of APIServerFiles.Encryption, with a new key.
// It can also read the Secrets that were stored before a cluster was hardened.
func NewEncryptionConfig() string {
	key := make([]byte, 32)
	_, _ = rand.Read(key) // it never fails
	return fmt.Sprintf(`apiVersion: apiserver.config.k8s.io/v1
kind: EncryptionConfiguration
resources:
  - resources: [secrets]
    providers:
      - aescbc: {keys: [{name: gauntlet, secret: %q}]}
      - identity: {}
`, base64.StdEncoding.EncodeToString(key))
}
