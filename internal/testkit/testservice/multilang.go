package testservice

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"
)

// Multilang is Python and Node.js, with pystorm and with Storm's own adapters for both.
type Multilang struct {
	// Bin is the folder of python3 and node, and Lib that of the libraries.
	Bin, Lib string
}

// InstalledMultilang returns what scripts/services has installed.
func InstalledMultilang(t testing.TB) Multilang {
	t.Helper()
	prefix := installed(t, "multilang")
	return Multilang{filepath.Join(prefix, "bin"), filepath.Join(prefix, "lib")}
}

// Path returns the process's PATH, with Bin at its front.
func (m Multilang) Path() string { return m.Bin + string(os.PathListSeparator) + os.Getenv("PATH") }

// Env returns the setting env, in YAML, by which a shell component finds all of it.
func (m Multilang) Env() string {
	return fmt.Sprintf("env: {PATH: %q, PYTHONPATH: %q, NODE_PATH: %[2]q}", m.Path(), m.Lib)
}
