package topology

import (
	"cmp"
	"fmt"
	"strings"
	"unicode"
)

// Mermaid draws the plan as a Mermaid flowchart. Spouts are round and bolts
// square. An edge shows its stream, unless that is the default, and its grouping;
// one from an error stream is dotted, and so is one to a spout from what it starts after.
// A durable edge is thick.
func (p *Plan) Mermaid() string {
	var out strings.Builder
	out.WriteString("flowchart LR\n")
	// A reference alone could be one of Mermaid's keywords, such as end.
	const prefix = "c_"
	for _, c := range p.Components {
		detail := c.Type
		if c.Parallelism > 1 {
			detail += fmt.Sprintf(" ×%d", c.Parallelism)
		}
		if c.join() != nil {
			detail += ", join"
		}
		shape := `["%s<br/>%s"]`
		if c.Spout != nil {
			shape = "(" + shape + ")"
		}
		fmt.Fprintf(&out, "    %s"+shape+"\n", prefix+c.Ref, mermaidText(cmp.Or(c.Title, c.Ref)), mermaidText(detail))
	}
	for _, c := range p.Components {
		if c.Spout != nil {
			if after := c.Spout.After; after != (Port{}) {
				label := strings.TrimSpace("after " + after.Stream)
				fmt.Fprintf(&out, "    %s -.->|\"%s\"| %s\n", prefix+after.Component, mermaidText(label), prefix+c.Ref)
			}
			continue
		}
		for _, in := range c.Bolt.Inputs {
			label, arrow := string(in.Grouping.Kind), "-->"
			if len(in.Grouping.Fields) > 0 {
				label += " by " + strings.Join(in.Grouping.Fields, ", ")
			}
			if in.From.Stream != DefaultStream {
				label = in.From.Stream + ", " + label
			}
			if in.Durable {
				label, arrow = label+", durable", "==>"
			}
			if in.From.Stream == ErrorStream {
				arrow = "-.->"
			}
			fmt.Fprintf(&out, "    %s %s|\"%s\"| %s\n", prefix+in.From.Component, arrow, mermaidText(label), prefix+c.Ref)
		}
	}
	return out.String()
}

// mermaidText keeps text from being read as Mermaid, HTML or Markdown, by writing
// punctuation as entity codes. An underscore within a word means nothing to them.
func mermaidText(text string) string {
	var out strings.Builder
	runes := []rune(text)
	inWord := func(i int) bool {
		return i >= 0 && i < len(runes) && (unicode.IsLetter(runes[i]) || unicode.IsDigit(runes[i]))
	}
	for i, r := range runes {
		switch {
		case unicode.IsSpace(r) || unicode.IsControl(r):
			out.WriteByte(' ')
		case inWord(i), r > unicode.MaxASCII, r == ',', strings.ContainsRune("_.-", r) && inWord(i-1) && inWord(i+1):
			out.WriteRune(r)
		default:
			fmt.Fprintf(&out, "#%d;", r)
		}
	}
	return out.String()
}
