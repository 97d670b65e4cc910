// Package asset finds, downloads, verifies and caches the programs that clusters are made of.
package asset

import (
	"errors"
	"time"
)

// Store says where programs may come from.
type Store struct {
	// Cache is the folder where fetched programs are kept.
	Cache string `json:"cache"`
	// Binaries is a folder of the user's own Kubernetes programs.
	Binaries string `json:"binaries,omitempty"`
	// Mirror is a folder or an HTTP(S) address that is looked in before any other source but Binaries and Cache.
	Mirror string `json:"mirror,omitempty"`
	// Micromamba is the path of micromamba, if conda-forge's builds may be used.
	Micromamba string `json:"micromamba,omitempty"`
	// Offline forbids downloads from upstream sites.
	Offline bool `json:"offline,omitempty"`
	// Upstream defaults to Kubernetes' own download site.
	Upstream string `json:"upstream,omitempty"`
	// RKE2Folder has the files of one release of RKE2, as for an air-gapped install.
	RKE2Folder string `json:"rke2Folder,omitempty"`
	// RKE2Upstream defaults to RKE2's releases on GitHub.
	RKE2Upstream string `json:"rke2Upstream,omitempty"`
	// Default takes the place of gauntlet's own default version of Kubernetes.
	Default string `json:"default,omitempty"`
	// Authority is a CA certificate in PEM that downloads trust, and PlainHTTP lets a registry of charts have no TLS.
	Authority string `json:"authority,omitempty"`
	PlainHTTP bool   `json:"plainHTTP,omitempty"`
	// Stall is how long a transfer may go without a byte.
	Stall time.Duration `json:"stall,omitempty"`
}

// ErrUnavailable means that the store is offline and every source that it may use answered that it lacks the file.
// A source that fails gives another error, so that a broken network never looks like a reason to skip.
var ErrUnavailable = errors.New("not available offline")

// errAbsent is a source's answer that it does not have a file.
var errAbsent = errors.New("not there")
