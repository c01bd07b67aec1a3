package kafka

import "testing"

// Any client of a group can write the text that goes with a committed offset.
func FuzzCommitNote(f *testing.F) {
	f.Add(note{topicID: [16]byte{1, 15: 2}, lineage: 1 << 63, offset: 42}.String())
	f.Fuzz(func(t *testing.T, text string) {
		if n, ok := parseNote(text); ok {
			if again, ok := parseNote(n.String()); !ok || again != n {
				t.Fatalf("%q read as %v, and came back as %v", text, n, again)
			}
		}
	})
}
