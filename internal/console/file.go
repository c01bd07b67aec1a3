package console

import (
	"cmp"
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/galestream/gale/internal/authoring/schema"
	"github.com/galestream/gale/topology"
)

type session struct {
	Version string   `json:"version"`
	File    string   `json:"file"`
	Files   []string `json:"files"`
	Unsaved []string `json:"unsaved"`
	Running string   `json:"running"`
	Store   string   `json:"store"`
}

func (c *Console) session(*http.Request) (s session, err error) {
	s = session{Version: c.config.Version, File: c.config.File, Store: c.storeName(), Unsaved: c.unsavedFiles()}
	if c.config.Running != nil {
		s.Running = c.config.Running.Name
	}
	s.Files, err = c.files()
	return s, err
}

func (c *Console) schema(*http.Request) (json.RawMessage, error) {
	return schema.Topology(c.config.Registry), nil
}

// checkFile refuses a FILE that could never be saved.
func (c *Console) checkFile() error {
	if c.config.File == "" {
		return nil
	}
	if info, err := os.Stat(c.config.File); err == nil && info.IsDir() {
		return fmt.Errorf("%s is a folder; name a file, or start the console in that folder", c.config.File)
	}
	if _, err := os.Stat(filepath.Dir(c.config.File)); err != nil {
		return fmt.Errorf("the folder of %s: %w", c.config.File, err)
	}
	return nil
}

var (
	topologyFileName = regexp.MustCompile(`(?i)^[^./\\:\x00][^/\\:\x00]*\.(ya?ml|json)$`)
	newFileName      = regexp.MustCompile(`^\w[\w.-]{0,100}\.ya?ml$`)
	casesFileName    = regexp.MustCompile(`_test\.\w+$`)
	// A file that is cut short or does not parse is still a topology, so this goes by its text.
	section = regexp.MustCompile(`(?m)^(spouts|bolts|integrations) *:|"(spouts|bolts|integrations)"\s*:|^\{.*\b(spouts|bolts) *:`)
	// begun matches all of a topology that has only a name so far, or not even that.
	begun = regexp.MustCompile(`^(\s*(#.*|name *:.*|\{\})?\n?)*$`)
)

func (c *Console) dir() string { return cmp.Or(c.config.Dir, ".") }

func (c *Console) files() ([]string, error) {
	if c.config.Registry == nil {
		return []string{}, nil
	} else if c.config.File != "" {
		return []string{c.config.File}, nil
	}
	entries, err := os.ReadDir(c.dir())
	names := []string{}
	for _, entry := range entries {
		if c.isTopology(entry.Name()) {
			names = append(names, entry.Name())
		}
	}
	return names, err
}

// isTopology keeps the folder's other YAML from the page, which could not hide its secrets.
func (c *Console) isTopology(name string) bool {
	if !topologyFileName.MatchString(name) || casesFileName.MatchString(name) {
		return false
	}
	f, err := readDisk(filepath.Join(c.dir(), name))
	if err != nil || !f.exists {
		return false
	}
	_, saved := c.saved.Load(f.path)
	return saved || section.MatchString(f.text) || begun.MatchString(f.text)
}

// pathOf is the one place where a name from the page becomes a topology's path.
func (c *Console) pathOf(name string) (string, error) {
	if c.config.File != "" {
		if name != c.config.File {
			return "", refusef(http.StatusForbidden, "this console edits only %s", c.config.File)
		}
		return name, nil
	}
	path := filepath.Join(c.dir(), name)
	if c.isTopology(name) {
		return path, nil
	}
	if !newFileName.MatchString(name) || casesFileName.MatchString(name) {
		return "", refusef(http.StatusForbidden, "%q cannot be opened; use a name such as orders.yaml, of a file directly in the console's folder", name)
	}
	if _, err := readDisk(path); err != nil {
		return "", err
	} else if _, err := os.Lstat(path); err == nil {
		return "", refusef(http.StatusForbidden, "%s is not a topology; choose another name", name)
	}
	return path, nil
}

var scriptFileName = regexp.MustCompile(`(?i)\.[cm]?[jt]s$`)

// open reads a topology, or with script a script_file that it names on the disk.
func (c *Console) open(name, script string) (*diskFile, error) {
	path, err := c.pathOf(name)
	if err != nil {
		return nil, err
	}
	f, err := readDisk(path)
	if err != nil || script == "" {
		return f, err
	}
	spec, err := topology.Parse(path, f.data)
	if err != nil || !slices.ContainsFunc(spec.Bolts, func(e topology.Entry) bool { return e.Settings.Get("script_file").Plain() == script }) {
		return nil, refusef(http.StatusForbidden, "%s does not name the script_file %q; save it first", name, script)
	}
	if !scriptFileName.MatchString(script) { // or else naming any file would open it
		return nil, refusef(http.StatusForbidden, "the console opens a script_file only if its name ends in .js or .ts")
	}
	if !filepath.IsAbs(script) {
		script = filepath.Join(spec.Dir, script)
	}
	return readDisk(script)
}

type file struct {
	Text     string `json:"text"`
	Revision string `json:"revision"`
}

func (c *Console) revision(f *diskFile) string {
	if !f.exists {
		return ""
	}
	return c.vault.Fingerprint(string(f.data))
}

func (c *Console) read(r *http.Request) (file, error) {
	script := r.URL.Query().Get("script")
	f, err := c.open(r.URL.Query().Get("file"), script)
	if err != nil {
		return file{}, err
	}
	return c.present(f, script != "")
}

func (c *Console) present(f *diskFile, isScript bool) (file, error) {
	if isScript {
		return file{c.vault.HideInCode(f.text), c.revision(f)}, nil
	}
	text, err := c.vault.Show(f.path, f.text)
	return file{text, c.revision(f)}, err
}

type saving struct {
	draft
	Revision, Script string
}

func (c *Console) save(_ *http.Request, s saving) (file, error) {
	c.saving.Lock()
	defer c.saving.Unlock()
	f, err := c.open(s.File, s.Script)
	if err != nil {
		return file{}, err
	}
	if c.revision(f) != s.Revision {
		return file{}, refusef(http.StatusConflict, "%s has changed on the disk since it was read, so nothing was saved", cmp.Or(s.Script, s.File))
	}
	text := s.text()
	if s.Script != "" {
		text, err = c.vault.RevealInCode(text)
	} else if text, err = c.vault.Reveal(f.path, text); err == nil {
		_, err = c.vault.Hide(f.path, text) // what could not be read again is not saved
	}
	if err != nil {
		return file{}, refusal{http.StatusUnprocessableEntity, err}
	}
	if err := f.write(text); err != nil {
		return file{}, err
	}
	c.saved.Store(f.path, true)
	if f, err = readDisk(f.path); err != nil {
		return file{}, err
	}
	return c.present(f, s.Script != "")
}

// draft is a topology as the page has it.
type draft struct{ File, Text string }

func (d draft) text() string { return strings.TrimPrefix(withLineFeeds(d.Text), "\uFEFF") }
