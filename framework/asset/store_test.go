package asset_test

import (
	"context"
	"crypto/sha256"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	. "github.com/onsi/gomega"

	"github.com/gauntlet-e2e/gauntlet/framework/asset"
	"github.com/gauntlet-e2e/gauntlet/framework/release"
	"github.com/gauntlet-e2e/gauntlet/internal/base/progress"
	"github.com/gauntlet-e2e/gauntlet/internal/testenv"
)

const (
	name    = "kube-apiserver"
	program = "#!/bin/sh\necho Kubernetes v1.30.3\n"
	below   = "v1.30.3/bin/linux/" + runtime.GOARCH + "/" + name
)

func programDigest() string {
	return fmt.Sprintf("%x", sha256.Sum256([]byte(program)))
}

// site serves the program's checksum, and leaves each transfer of the program, counted from 1, to the test.
type site struct {
	url       string
	transfers atomic.Int32
}

func newSite(t *testing.T, transfer func(number int32, w http.ResponseWriter, r *http.Request)) *site {
	s := &site{}
	mux := http.NewServeMux()
	mux.HandleFunc("/release/"+below+".sha256", func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, programDigest()) })
	mux.HandleFunc("/release/"+below, func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Length", strconv.Itoa(len(program)))
		transfer(s.transfers.Add(1), w, r)
	})
	server := httptest.NewServer(mux)
	t.Cleanup(server.Close)
	s.url = server.URL
	return s
}

func whole(_ int32, w http.ResponseWriter, _ *http.Request) {
	fmt.Fprint(w, program)
}

func half(w http.ResponseWriter) {
	fmt.Fprint(w, program[:len(program)/2])
	_ = http.NewResponseController(w).Flush()
}

func get(ctx context.Context, store asset.Store, report progress.Func) (string, error) {
	dir, err := store.Kubernetes(ctx, release.V(1, 30, 3), []string{name}, report)
	if err != nil {
		return "", err
	}
	content, err := os.ReadFile(filepath.Join(dir, name))
	return string(content), err
}

func cached(store asset.Store) []string {
	found, _ := filepath.Glob(filepath.Join(store.Cache, "*", "*", "*", name+"*"))
	return found
}

func TestADownloadIsShownAndThenCached(t *testing.T) {
	g := NewWithT(t)
	upstream := newSite(t, whole)
	store := asset.Store{Cache: t.TempDir(), Upstream: upstream.url}
	var last progress.Event
	g.Expect(get(t.Context(), store, func(event progress.Event) { last = event })).To(Equal(program))
	g.Expect(last).To(Equal(progress.Event{Task: "downloading " + name, Done: int64(len(program)), Total: int64(len(program))}))

	g.Expect(get(t.Context(), store, nil)).To(Equal(program))
	g.Expect(upstream.transfers.Load()).To(BeEquivalentTo(1))
	g.Expect(store.CachedKubernetes(name)).To(Equal([]release.Version{release.V(1, 30, 3)}))
}

func TestACorruptCacheIsFetchedAgain(t *testing.T) {
	g := NewWithT(t)
	store := asset.Store{Cache: t.TempDir(), Upstream: newSite(t, whole).url}
	g.Expect(get(t.Context(), store, nil)).To(Equal(program))
	g.Expect(os.WriteFile(cached(store)[0], []byte(strings.ToUpper(program)), 0o755)).To(Succeed())
	g.Expect(get(t.Context(), store, nil)).To(Equal(program))
}

func TestAWrongChecksumIsFinalAndKeepsNothing(t *testing.T) {
	g := NewWithT(t)
	tampered := newSite(t, func(_ int32, w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, strings.ToUpper(program)) })
	upstream := newSite(t, whole)
	store := asset.Store{Cache: t.TempDir(), Mirror: tampered.url, Upstream: upstream.url}
	g.Expect(get(t.Context(), store, nil)).Error().To(MatchError(And(ContainSubstring("wrong checksum"), ContainSubstring(programDigest()))))
	g.Expect(cached(store)).To(BeEmpty())
	g.Expect(upstream.transfers.Load()).To(BeZero())
}

func TestACutTransferIsTriedAgain(t *testing.T) {
	g := NewWithT(t)
	const failures = 4
	store := asset.Store{Cache: t.TempDir(), Upstream: newSite(t, func(number int32, w http.ResponseWriter, r *http.Request) {
		if number <= failures {
			half(w)
			return
		}
		whole(number, w, r)
	}).url}
	g.Expect(get(t.Context(), store, nil)).Error().To(And(MatchError(ContainSubstring("the transfer was cut")), Not(MatchError(asset.ErrUnavailable))))
	g.Expect(cached(store)).To(BeEmpty())
	g.Expect(get(t.Context(), store, nil)).To(Equal(program))
}

func hang(_ int32, w http.ResponseWriter, r *http.Request) {
	half(w)
	<-r.Context().Done()
}

func TestAStalledTransferEnds(t *testing.T) {
	store := asset.Store{Cache: t.TempDir(), Upstream: newSite(t, hang).url, Stall: 100 * time.Millisecond}
	NewWithT(t).Expect(get(t.Context(), store, nil)).Error().To(MatchError(ContainSubstring("nothing arrived for 100ms")))
}

func TestACancelledTransferKeepsNothing(t *testing.T) {
	g := NewWithT(t)
	store := asset.Store{Cache: t.TempDir(), Upstream: newSite(t, hang).url}
	ctx, cancel := context.WithCancel(t.Context())
	g.Expect(get(ctx, store, func(progress.Event) { cancel() })).Error().To(MatchError(context.Canceled))
	g.Expect(cached(store)).To(BeEmpty())
}

func TestTwoRunsAtOnceDownloadOnce(t *testing.T) {
	g := NewWithT(t)
	// The transfer is held until the other run has found the cache locked.
	otherWaits := make(chan struct{})
	upstream := newSite(t, func(number int32, w http.ResponseWriter, r *http.Request) {
		if number == 1 {
			<-otherWaits
		}
		whole(number, w, r)
	})
	store := asset.Store{Cache: t.TempDir(), Upstream: upstream.url}
	var runs sync.WaitGroup
	contents := make([]string, 2)
	faults := make([]error, 2)
	for i := range contents {
		runs.Go(func() {
			contents[i], faults[i] = get(t.Context(), store, func(event progress.Event) {
				if strings.HasPrefix(event.Task, "waiting") {
					close(otherWaits)
				}
			})
		})
	}
	runs.Wait()
	g.Expect(faults).To(HaveEach(Succeed()))
	g.Expect(contents).To(HaveEach(program))
	g.Expect(upstream.transfers.Load()).To(BeEquivalentTo(1))
}

func TestOfflineUsesMirrorsAndNeverTheUpstreamSite(t *testing.T) {
	g := NewWithT(t)
	upstream := newSite(t, whole)
	offline := func(mirror string) asset.Store {
		return asset.Store{Cache: t.TempDir(), Upstream: upstream.url, Mirror: mirror, Offline: true}
	}
	for _, top := range []string{"release/", "kubernetes/"} {
		folder := testenv.WriteFiles(t, map[string]string{top + below: program, top + below + ".sha256": programDigest() + "  " + name + "\r\n"})
		g.Expect(get(t.Context(), offline(folder), nil)).To(Equal(program))
	}
	g.Expect(get(t.Context(), offline(newSite(t, whole).url+"/"), nil)).To(Equal(program))
	g.Expect(get(t.Context(), offline(t.TempDir()), nil)).Error().To(And(MatchError(asset.ErrUnavailable), MatchError(ContainSubstring("--mirror"))))
	g.Expect(upstream.transfers.Load()).To(BeZero())
}

func TestABrokenMirrorIsNoReasonToSkipAndKeepsItsPassword(t *testing.T) {
	broken := newSite(t, func(_ int32, w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusBadGateway) })
	store := asset.Store{Cache: t.TempDir(), Mirror: strings.Replace(broken.url, "//", "//user:planted@", 1), Offline: true}
	NewWithT(t).Expect(get(t.Context(), store, nil)).Error().To(And(
		MatchError(ContainSubstring("502")), Not(MatchError(ContainSubstring("planted"))), Not(MatchError(asset.ErrUnavailable))))
}

func TestTheUsersFolderServesOnlyTheVersionThatItHolds(t *testing.T) {
	g := NewWithT(t)
	for path, content := range map[string]string{name: program, "bin/" + name: program, "v1.30.3/" + name: program, "1.30.3/bin/" + name: program} {
		folder := testenv.WriteFiles(t, map[string]string{path: content})
		g.Expect(os.Chmod(filepath.Join(folder, path), 0o755)).To(Succeed())
		store := asset.Store{Cache: t.TempDir(), Binaries: folder, Offline: true}
		g.Expect(get(t.Context(), store, nil)).To(Equal(program), path)
		g.Expect(store.Kubernetes(t.Context(), release.V(1, 30, 4), []string{name}, nil)).Error().To(MatchError(asset.ErrUnavailable))
	}
}

func TestTheUsersFolderServesTheRealProgramsOfANode(t *testing.T) {
	g := NewWithT(t)
	names := []string{"kubeadm", "kubectl", "kubelet"}
	for _, version := range []release.Version{release.V(1, 24, 3), release.V(1, 34, 3)} {
		folder, err := testenv.Assets(t).Kubernetes(t.Context(), version, names, nil)
		g.Expect(err).NotTo(HaveOccurred())
		store := asset.Store{Cache: t.TempDir(), Binaries: folder, Offline: true}
		g.Expect(store.Kubernetes(t.Context(), version, names, nil)).To(Equal(folder))
		g.Expect(store.Kubernetes(t.Context(), release.V(1, 30, 3), names, nil)).Error().To(MatchError(ContainSubstring("kubeadm is " + version.Tag())))
	}
}

func TestAFileIsCheckedAgainstItsPinnedChecksum(t *testing.T) {
	g := NewWithT(t)
	upstream := newSite(t, whole)
	file := asset.File{URL: upstream.url + "/release/" + below, SHA256: programDigest(), MirrorPath: "p/v1/f"}
	mirror := func(content string) string { return testenv.WriteFiles(t, map[string]string{file.MirrorPath: content}) }

	g.Expect(asset.Store{Cache: t.TempDir(), Mirror: mirror(program)}.File(t.Context(), file)).To(BeEquivalentTo(program))
	g.Expect(asset.Store{Cache: t.TempDir(), Mirror: mirror("other")}.File(t.Context(), file)).Error().To(MatchError(ContainSubstring("wrong checksum")))
	store := asset.Store{Cache: t.TempDir(), Mirror: t.TempDir(), Offline: true}
	g.Expect(store.File(t.Context(), file)).Error().To(MatchError(asset.ErrUnavailable))
	g.Expect(upstream.transfers.Load()).To(BeZero())

	g.Expect(asset.Store{Cache: store.Cache}.File(t.Context(), file)).To(BeEquivalentTo(program))
	g.Expect(store.File(t.Context(), file)).To(BeEquivalentTo(program))
}
