package rancher

import "github.com/gauntlet-e2e/gauntlet/internal/report/secret"

// Secrets are the tokens and passwords that must reach no log or artifact.
type Secrets = secret.Set
