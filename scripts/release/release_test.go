package main

import (
	"archive/zip"
	"bytes"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func write(t *testing.T, names ...string) {
	t.Helper()
	for _, name := range names {
		check(t, os.MkdirAll(filepath.Dir(name), 0o700))
		check(t, os.WriteFile(name, []byte(name), 0o600))
	}
}

func wantNames(t *testing.T, files []file, err error, want ...string) {
	t.Helper()
	check(t, err)
	var names []string
	for _, f := range files {
		names = append(names, f.name)
	}
	if !slices.Equal(names, want) {
		t.Errorf("got %v, want %v", names, want)
	}
}

func TestWhatARunLeftBehindIsNotShipped(t *testing.T) {
	t.Chdir(t.TempDir())
	write(t, "examples/a.yaml", "examples/.env", "examples/.gale/server.json")
	files, err := sourceFiles("examples")
	wantNames(t, files, err, "examples/a.yaml")

	write(t, "examples/out.jsonl")
	check(t, exec.Command("git", "init").Run())
	check(t, exec.Command("git", "add", "examples/a.yaml").Run())
	files, err = sourceFiles("examples")
	wantNames(t, files, err, "examples/a.yaml")
	if _, err := sourceFiles("docs"); err == nil {
		t.Error("a missing folder went unnoticed")
	}
}

func TestLicencesAreThoseOfThePackagesInUse(t *testing.T) {
	t.Chdir(t.TempDir())
	write(t, "m/LICENSE", "m/NOTICE.txt", "m/SQLITE-LICENSE", "m/license.go", "m/used/LICENSE.md", "m/used/deep/a.go", "m/unused/LICENSE")
	files, err := (&module{root: "m", packages: []string{"m/used/deep"}}).licences("l")
	wantNames(t, files, err, "l/LICENSE", "l/NOTICE.txt", "l/SQLITE-LICENSE", "l/used/LICENSE.md")
}

func TestThePageShipsTheLicencesOfAllButItsTools(t *testing.T) {
	t.Chdir(t.TempDir())
	write(t, "node_modules/@s/a/LICENSE", "node_modules/@s/a/node_modules/b/license.md", "node_modules/tool/LICENSE", "node_modules/c/package.json")
	check(t, os.WriteFile("package-lock.json", []byte(`{"packages": {"": {}, "node_modules/tool": {"version": "3", "dev": true},
		"node_modules/c": {"version": "4", "license": "MIT"},
		"node_modules/@s/a": {"version": "1"}, "node_modules/@s/a/node_modules/b": {"version": "2"}}}`), 0o600))
	files, err := pageLicences(".")
	wantNames(t, files, err, "licenses/npm/@s/a@1/LICENSE", "licenses/npm/b@2/license.md", "licenses/npm/c@4/package.json")
	check(t, os.Remove("node_modules/@s/a/LICENSE"))
	if _, err := pageLicences("."); err == nil {
		t.Error("a package without a licence went unnoticed")
	}
}

func TestZipUnpacksIntoOneFolder(t *testing.T) {
	data, err := packZip("gale", []file{{name: "docs/a.md", data: []byte("text")}})
	check(t, err)
	archive, err := zip.NewReader(bytes.NewReader(data), int64(len(data)))
	check(t, err)
	if text, err := fs.ReadFile(archive, "gale/docs/a.md"); string(text) != "text" {
		t.Errorf("got %q, %v", text, err)
	}
}

func TestBadArgumentsAreRefusedBeforeAnyBuild(t *testing.T) {
	for _, c := range [][3]string{{"", "linux/amd64", "VERSION="}, {"../v1", "linux/amd64", "VERSION="}, {"v1", "linux/mips", "not one of"}} {
		if err := release(c[0], t.TempDir(), []string{c[1]}); err == nil || !strings.Contains(err.Error(), c[2]) {
			t.Errorf("%q for %s: %v", c[0], c[1], err)
		}
	}
}
