package kafka

import (
	"slices"

	"github.com/galestream/gale/integration/kafka/codec"
	"github.com/galestream/gale/topology/setting"
)

// Pack implements topology.Packer for the schemas' files.
func (f Formats) Pack() error {
	for _, side := range []struct {
		format string
		schema codec.Schema
	}{{f.Format, f.Schema}, {f.KeyFormat, f.KeySchema}} {
		s := side.schema
		if s.File == "" || slices.ContainsFunc(append([]string{side.format, s.File, s.Message}, s.ImportPaths...), setting.HasVariable) {
			continue
		}
		opened, err := codec.Open(side.format, codec.Schema{File: s.File, ImportPaths: s.ImportPaths, Message: s.Message, Files: s.Files}, codec.Registry{})
		if err != nil {
			return err
		}
		opened.Close()
	}
	return nil
}
