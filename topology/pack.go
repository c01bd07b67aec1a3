package topology

import (
	"path/filepath"
	"sync"

	"github.com/galestream/gale/topology/setting"
	"github.com/galestream/gale/topology/textfile"
)

// Packer is a config with files, such as schemas, that workers should need no copy
// of. It reads them through a field of type [setting.ReadFile] or [setting.ReadTree].
type Packer interface {
	// Pack reads them all, and says what is wrong with them. It passes over a
	// path that still holds a ${VAR}.
	Pack() error
}

// Pack puts the files of each [Packer] in the plan's spec. Call it before the plan
// is used. Its error is [Errors].
func (p *Plan) Pack() error {
	var errs Errors
	var mu sync.Mutex
	read := func(path string) ([]byte, error) {
		data, err := textfile.Read(path)
		mu.Lock()
		defer mu.Unlock()
		if err == nil {
			if p.Spec.Files == nil {
				p.Spec.Files = map[string]string{}
			}
			p.Spec.Files[p.Spec.fileKey(path)] = string(data)
		}
		return data, err
	}
	for _, c := range p.Components {
		if packer, ok := c.unopened(read, p.Spec.packTree).(Packer); ok {
			if err := packer.Pack(); err != nil {
				section := keyBolts
				if c.Spout != nil {
					section = keySpouts
				}
				errs = append(errs, p.Spec.errorf([]string{section, c.Ref}, "%q: %v", c.Ref, err))
			}
		}
	}
	return errs.Err()
}

// fileKey names a file from the topology's folder, so that moving both changes nothing.
func (s *Spec) fileKey(path string) string {
	if relative, err := filepath.Rel(s.Dir, path); err == nil {
		return filepath.ToSlash(relative)
	}
	return path
}

// readFile is the [setting.ReadFile] of the spec's components.
func (s *Spec) readFile(path string) ([]byte, error) {
	if text, packed := s.Files[s.fileKey(path)]; packed {
		return []byte(text), nil
	}
	return textfile.Read(path)
}

// unopened returns a config without its variables, which reads its files through these.
type unopened func(read setting.ReadFile, readTree setting.ReadTree) any
