package cisaudit

import (
	"errors"
	"slices"

	"sigs.k8s.io/yaml"
)

const encryptionFlag = "--encryption-provider-config"

// secretsProvider returns the name of the provider that writes Secrets: the first, in the first entry that has them.
func secretsProvider(configuration []byte) (string, error) {
	var parsed struct {
		Resources []struct {
			Resources []string              `json:"resources"`
			Providers []map[string]struct{} `json:"providers"`
		} `json:"resources"`
	}
	if yaml.Unmarshal(configuration, &parsed) != nil {
		// The parser's error could quote a key.
		return "", errors.New("it is not an EncryptionConfiguration")
	}
	hasSecrets := func(resource string) bool { return resource == "secrets" || resource == "*." || resource == "*.*" }
	for _, entry := range parsed.Resources {
		if slices.ContainsFunc(entry.Resources, hasSecrets) && len(entry.Providers) > 0 {
			for name := range entry.Providers[0] {
				return name, nil
			}
		}
	}
	return "", nil
}
