//go:build unix

package e2e

import (
	"crypto/sha256"
	"debug/buildinfo"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"runtime/debug"
	"slices"
	"strings"
	"testing"
)

func TestReleaseArchiveRunsTheMainJobOutsideTheCheckout(t *testing.T) {
	const version = "v0.0.0-test"
	host := runtime.GOOS + "/" + runtime.GOARCH
	dist := t.TempDir()
	needPage(t)
	runIn(t, "..", "go", slices.Concat([]string{"run", "./scripts/release", "-version", version, "-out", dist},
		scale([]string{"-platforms", host}, nil))...)

	folder := fmt.Sprintf("gale_%s_%s_%s", version, runtime.GOOS, runtime.GOARCH)
	archives, err := filepath.Glob(filepath.Join(dist, "gale_*"))
	check(t, err)
	sums, err := os.ReadFile(filepath.Join(dist, "checksums.txt"))
	check(t, err)
	if want := scale(1, 5); len(archives) != want || strings.Count(string(sums), "\n") != want {
		t.Fatalf("want %d archives, got %v with the checksums\n%s", want, archives, sums)
	}
	for _, archive := range archives {
		data, err := os.ReadFile(archive)
		check(t, err)
		if line := fmt.Sprintf("%x  %s\n", sha256.Sum256(data), filepath.Base(archive)); !strings.Contains(string(sums), line) {
			t.Errorf("the checksums lack %s", line)
		}
	}

	n := newNotify(t)
	runIn(t, n.dir, "tar", "-xzf", filepath.Join(dist, folder+".tar.gz"))
	n.dir = filepath.Join(n.dir, folder)
	n.binary = filepath.Join(n.dir, "gale")
	wantMatch(t, `^gale v0\.0\.0-test \(.*, `+host+`\)\n$`, n.run(0, "version"))

	info, err := buildinfo.ReadFile(n.binary)
	check(t, err)
	if !slices.Contains(info.Settings, debug.BuildSetting{Key: "CGO_ENABLED", Value: "0"}) || len(info.Deps) == 0 {
		t.Errorf("the binary was built with %v and %d modules", info.Settings, len(info.Deps))
	}
	wanted := []string{"LICENSE", "README.md", "docs/reference/README.md", "deploy/*", "licenses/go/LICENSE", "licenses/npm/react@*/LICENSE"}
	for _, module := range info.Deps {
		wanted = append(wanted, "licenses/"+module.Path+"@"+module.Version+"/*")
	}
	for _, pattern := range wanted {
		if found, _ := filepath.Glob(filepath.Join(n.dir, pattern)); len(found) == 0 {
			t.Errorf("the archive lacks %s", pattern)
		}
	}

	if page := consoleGet(t, n.start("console").consoleURL(), "/"); !strings.Contains(page, "<script") {
		t.Errorf("the console's page is %q", page)
	}

	n.startGateway()
	n.publish(200)
	n.finishWithoutRepeats(n.start("run", "examples/notify/notify.yaml"))
}

func runIn(t *testing.T, dir, program string, args ...string) {
	t.Helper()
	command := exec.Command(program, args...)
	command.Dir = dir
	if text, err := command.CombinedOutput(); err != nil {
		t.Fatalf("%s: %v\n%s", command, err, text)
	}
}
