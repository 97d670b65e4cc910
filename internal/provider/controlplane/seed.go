package controlplane

import (
	"bytes"
	"compress/gzip"
	"context"
	"crypto/sha256"
	"encoding/gob"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"github.com/google/renameio/v2"
	"go.etcd.io/etcd/api/v3/etcdserverpb"
)

// seed is the default RBAC roles and bindings, by their key in etcd. Creating them is a quarter of an API server's start, so
// they are cached and put into etcd first. The server still checks each one, and adds any that is missing.
type seed map[string][]byte

// seedPath returns the seed's file in the cache. Its name depends on everything that decides which roles exist.
func (c *ControlPlane) seedPath() string {
	flags := c.apiServerFlags()
	identity := sha256.New()
	if program, err := os.Stat(filepath.Join(c.binaries, apiServer)); err == nil {
		fmt.Fprintln(identity, c.binaries, program.Size(), program.ModTime().Unix(), flags["feature-gates"], flags["runtime-config"], flags["authorization-mode"])
	}
	return filepath.Join(c.assets.Cache, "roles", fmt.Sprintf("%s-%x.gz", c.spec.Kubernetes, identity.Sum(nil)[:8]))
}

// plantSeed puts the cached seed into etcd. It does nothing if the seed is missing or damaged.
func (c *ControlPlane) plantSeed(ctx context.Context) error {
	stored, err := readSeed(c.seedPath())
	c.isSeeded = err == nil && c.assets.Cache != ""
	if !c.isSeeded {
		return nil
	}
	request := &etcdserverpb.TxnRequest{}
	for key, value := range stored {
		request.Success = append(request.Success, &etcdserverpb.RequestOp{
			Request: &etcdserverpb.RequestOp_RequestPut{RequestPut: &etcdserverpb.PutRequest{Key: []byte(key), Value: value}},
		})
	}
	_, err = c.etcd.Txn(ctx, request)
	return err
}

func readSeed(path string) (stored seed, _ error) {
	packed, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	unpacker, err := gzip.NewReader(bytes.NewReader(packed))
	if err != nil {
		return nil, err
	}
	// Read to the end, where gzip verifies its checksum.
	content, err := io.ReadAll(unpacker)
	if err != nil {
		return nil, err
	}
	err = gob.NewDecoder(bytes.NewReader(content)).Decode(&stored)
	return stored, err
}

// saveSeed caches the roles, and must run before anything else writes to the server. It ignores a cache that cannot be written.
func (c *ControlPlane) saveSeed(ctx context.Context) error {
	if c.isSeeded || c.assets.Cache == "" {
		return nil
	}
	stored := seed{}
	for _, resource := range []string{"clusterroles", "clusterrolebindings", "roles", "rolebindings"} {
		found, err := c.etcd.Range(ctx, &etcdserverpb.RangeRequest{Key: []byte("/registry/" + resource + "/"), RangeEnd: []byte("/registry/" + resource + "0")})
		if err != nil {
			return fmt.Errorf("reading the default roles: %w", err)
		}
		for _, entry := range found.Kvs {
			stored[string(entry.Key)] = entry.Value
		}
	}
	var packed bytes.Buffer
	packer := gzip.NewWriter(&packed)
	path := c.seedPath()
	if errors.Join(gob.NewEncoder(packer).Encode(stored), packer.Close(), os.MkdirAll(filepath.Dir(path), 0o755)) == nil {
		_ = renameio.WriteFile(path, packed.Bytes(), 0o644, renameio.WithTempDir(filepath.Dir(path)))
	}
	return nil
}
