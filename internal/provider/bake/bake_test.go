package bake

import (
	"archive/tar"
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/gauntlet-e2e/gauntlet/framework/release"
	"github.com/gauntlet-e2e/gauntlet/internal/base/process"
	"github.com/gauntlet-e2e/gauntlet/internal/testenv"
)

func needDebian(t *testing.T) {
	t.Helper()
	if err := checkTools(); err != nil {
		testenv.Lacking(t, err.Error())
	}
	if _, err := os.Stat(debianKeyring); err != nil {
		testenv.Lacking(t, debianKeyring+" is missing")
	}
}

func TestAptRefusesAMirrorThatDebianDidNotSign(t *testing.T) {
	needDebian(t)
	mirror := httptest.NewServer(http.FileServer(http.Dir(testenv.WriteFiles(t, map[string]string{
		"dists/" + debianRelease + "/Release": "Codename: " + debianRelease + "\nComponents: main\n",
	}))))
	defer mirror.Close()
	_, err := NewApt(t.Context(), t.TempDir(), mirror.URL, true)
	NewWithT(t).Expect(err).To(MatchError(And(ContainSubstring("not signed"), ContainSubstring("--debian-mirror"))))
}

func TestDebianMirror(t *testing.T) {
	g := NewWithT(t)
	const vendor, own = "bookworm http://vendor.invalid/\n", "bookworm http://own.invalid/\n"
	g.Expect(debianMirror(vendor + own + "bookworm-updates http://own.invalid/\n")).To(Equal("http://own.invalid/"))
	g.Expect(debianMirror("bookworm-security http://security.invalid/\n" + own)).To(Equal("http://own.invalid/"))
	g.Expect(debianMirror("noble http://other.invalid/\n")).To(BeEmpty())
}

func TestAHostWithNoMirrorOfDebianFindsTheMainArchive(t *testing.T) {
	g := NewWithT(t)
	const description = "Suite: stable-security\nBaseURI: http://security.invalid/\n\nSuite: stable\nBaseURI: http://main.invalid/debian/\nMatchURI: x\n"
	const ubuntu = "noble http://ubuntu.invalid/\nnoble-updates http://ubuntu.invalid/"
	g.Expect(defaultMirror(ubuntu, description, false)).To(Equal("http://main.invalid/debian/"))
	g.Expect(defaultMirror(ubuntu, description, true)).To(BeEmpty())
	g.Expect(defaultMirror(ubuntu, "", false)).To(BeEmpty())
	g.Expect(defaultMirror("bookworm http://own.invalid/", description, false)).To(Equal("http://own.invalid/"))
}

func namesIn(g *WithT, written Layer) []string {
	file, err := os.Open(written.Path())
	g.Expect(err).NotTo(HaveOccurred())
	defer file.Close()
	var names []string
	for archive := tar.NewReader(file); ; {
		header, err := archive.Next()
		if errors.Is(err, io.EOF) {
			return names
		}
		g.Expect(err).NotTo(HaveOccurred())
		names = append(names, header.Name)
	}
}

func TestLayerKeepsProgramsAndLicencesAndHasEachFolderOnce(t *testing.T) {
	needDebian(t)
	g := NewWithT(t)
	source := testenv.WriteFiles(t, map[string]string{
		"DEBIAN/control":               "Package: tool\nVersion: 1\nArchitecture: all\nMaintainer: none\nDescription: none\n",
		"usr/bin/tool":                 "",
		"usr/share/doc/tool/copyright": "",
		"usr/share/doc/tool/README":    "",
		"usr/share/man/man1/tool.1":    "",
	})
	g.Expect(os.Chmod(filepath.Join(source, "DEBIAN"), 0o755)).To(Succeed())
	deb := filepath.Join(t.TempDir(), "tool.deb")
	g.Expect(process.Output(t.Context(), exec.Command("dpkg-deb", "--build", source, deb))).Error().NotTo(HaveOccurred())

	written, err := WriteLayer(t.TempDir(), DebFiles(t.Context(), []string{deb}), TextFile("usr/local/note", ""))
	g.Expect(err).NotTo(HaveOccurred())
	g.Expect(namesIn(g, written)).To(Equal(strings.Fields(`usr usr/bin usr/bin/tool usr/share usr/share/doc usr/share/doc/tool
		usr/share/doc/tool/copyright usr/share/man usr/local usr/local/note`)))

	g.Expect(os.Truncate(deb, 100)).To(Succeed())
	g.Expect(WriteLayer(t.TempDir(), DebFiles(t.Context(), []string{deb}))).Error().To(MatchError(ContainSubstring("unpacking tool.deb")))
}

func TestAFailedBuildCachesNothing(t *testing.T) {
	needDebian(t)
	g := NewWithT(t)
	cache := Cache{Dir: t.TempDir()}
	failure := errors.New("cut short")
	g.Expect(cache.Fill(t.Context(), release.V(1, 34, 3), nil, func(_, target string) error {
		return errors.Join(os.WriteFile(target, nil, FileMode), failure)
	})).To(MatchError(failure))
	g.Expect(os.ReadDir(cache.Dir)).To(ConsistOf(HaveField("Name()", ".lock")))
}
