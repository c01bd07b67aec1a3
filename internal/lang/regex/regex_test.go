package regex

import (
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
	"testing"
)

// tally counts the searches that went to package regexp.
type tally struct{ guarded int }

func (*tally) SpendBytes(int) {}
func (t *tally) Guard()       { t.guarded++ }

// agree compares the search from each character with that of package regexp alone.
func agree(t *testing.T, meter *tally, pattern, text string) (searches int) {
	re, err := Compile(pattern)
	if err != nil {
		return 0
	}
	standard := *re
	standard.program = program{}
	for from := range text + "." {
		got, want := make([]int, 2*len(re.Names())), make([]int, 2*len(re.Names()))
		found, wanted := re.Find(meter, text, from, got), standard.Find(new(tally), text, from, want)
		if found != wanted || found && !slices.Equal(got, want) {
			t.Fatalf("%q in %q from %d: got %t %v, want %t %v", pattern, text, from, found, got, wanted, want)
		}
		searches++
	}
	return searches
}

var (
	placeholder = regexp.MustCompile("X")

	atoms = []string{"a", "b", "ab", "é", "K", ".", "(?s:.)", "[ab]", "[^a]", `\w`, `\d`, `\pL`, "^", "$", "(?m:^)", "(?m:$)", `\b`, `\B`, "", `\x{fffd}`, "(?i:ak)", "bé"}
	forms = []string{"XX", "XX", "XXX", "X|X", "(X)", "(X|X)", "(?:X)*", "(X)+", "(X)?", "(?:X)*?", "(?:X)+?", "(X)??", "(X){2}", "(?:X){1,3}", "(X){2,}?", "(?:X){0,2}?", "(?i:X)"}
	chars = []string{"a", "a", "b", "b", "ab", "é", "k", "K", "\u212a", "1", " ", "\n", "\xff", "\xc3", "\xa9", "\ufffd"}
)

func drawPattern(random *rand.Rand, depth int) string {
	if depth == 0 || random.IntN(5) == 0 {
		return atoms[random.IntN(len(atoms))]
	}
	return placeholder.ReplaceAllStringFunc(forms[random.IntN(len(forms))], func(string) string { return drawPattern(random, depth-1) })
}

func TestAgreesWithPackageRegexp(t *testing.T) {
	random, searches, meter := rand.New(rand.NewPCG(1, 2)), 0, new(tally)
	for range 4000 {
		var text string
		for range random.IntN(10) {
			text += chars[random.IntN(len(chars))]
		}
		searches += agree(t, meter, drawPattern(random, 1+random.IntN(4)), text)
	}
	if meter.guarded == 0 || meter.guarded > searches/2 {
		t.Errorf("package regexp did %d of %d searches", meter.guarded, searches)
	}
}

func FuzzFind(f *testing.F) {
	f.Add(`(&|^)id=(?<id>[^&]*)\b`, "a&id=é1&b")
	f.Fuzz(func(t *testing.T, pattern, text string) {
		if len(pattern) < 60 && len(text) < 60 {
			agree(t, new(tally), pattern, text)
		}
	})
}

func TestBacktrackingGivesUp(t *testing.T) {
	for pattern, text := range map[string]string{
		`^(a+)+$`:   strings.Repeat("a", 100) + "b", // exponential
		`[ab]*[cd]`: strings.Repeat("a", 10_000),    // quadratic
		`^(ab)*\d`:  strings.Repeat("ab", 20_000),   // deep
	} {
		re, _ := Compile(pattern)
		if meter := new(tally); re.Find(meter, text, 0, make([]int, 2*len(re.Names()))) || meter.guarded != 1 {
			t.Errorf("%s matched, or was not left to package regexp", pattern)
		}
	}
}
