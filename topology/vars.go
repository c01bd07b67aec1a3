package topology

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/galestream/gale/topology/internal/words"
	"github.com/galestream/gale/topology/setting"
	"github.com/galestream/gale/topology/value"
	"github.com/galestream/gale/topology/yamlfile"
)

// Assignment gives one of a topology's vars another value than its default.
type Assignment struct {
	Name string `json:"name"`
	// Value is of the default's type. Text is also read as that type, since a command line has nothing else.
	Value value.Value `json:"value"`
	// From names its source in a message, such as "--set".
	From string `json:"from"`
}

// ReadValues reads a YAML or JSON file that is a map of vars.
func ReadValues(path string) (values []Assignment, err error) {
	data, err := yamlfile.ReadFile(path)
	if err != nil {
		return nil, err
	}
	root, problems := yamlfile.Read(data)
	if err := SyntaxErrors(path, problems); err != nil {
		return nil, err
	}
	if root.Value.Kind() != value.KindObject && !root.Value.IsNull() {
		return nil, Errors{{File: path, Message: "the file must be a map from each var's name to its value, such as tasks: 4"}}
	}
	for _, member := range root.Children {
		values = append(values, Assignment{member.Name, member.Value, fmt.Sprintf("%s:%d", path, member.Line)})
	}
	return values, nil
}

var varName = regexp.MustCompile(`^[A-Za-z_][A-Za-z0-9_]*$`)

// Resolve settles the spec's vars, of which a later assignment overrides an earlier one, and puts their
// values in the name and the settings. Call it once, after [Parse]; [Load] does. Its error is [Errors].
func (s *Spec) Resolve(values ...Assignment) error {
	var errs Errors
	for name, v := range s.Vars.Members() {
		if !varName.MatchString(name) {
			errs = append(errs, s.errorf([]string{keyVars, name}, "the var %s needs a name of ASCII letters, digits and _", words.Quote(name)))
		} else if v.IsNull() {
			errs = append(errs, s.errorf([]string{keyVars, name}, `the var %q needs a default, which gives its type, such as 1 or ""`, name))
		}
	}
	defaults := s.Vars
	for _, a := range values {
		if v, err := a.fitTo(defaults); err != nil {
			errs = append(errs, Error{File: a.From, Message: err.Error()})
		} else {
			s.Vars = s.Vars.With(a.Name, v)
		}
	}
	if len(errs) > 0 || s.Vars.IsNull() {
		return errs.Err()
	}
	s.Assigned = values
	f := filler{spec: s}
	s.Name = f.fill(value.String(s.Name), []string{keyName}).Plain()
	for _, r := range roles {
		entries := *s.section(r.section)
		for i, e := range entries {
			entries[i].Settings = f.fill(e.Settings, []string{r.section, e.Name})
		}
	}
	return f.errs.Err()
}

var kindNames = map[value.Kind]string{
	value.KindBool: "true or false", value.KindNumber: "a number", value.KindString: "text", value.KindArray: "a list", value.KindObject: "a map",
}

// fitTo returns the assignment's value in the type of its default.
func (a Assignment) fitTo(defaults value.Value) (value.Value, error) {
	declared, found := defaults.Lookup(a.Name)
	if !found {
		return value.Null, unknownVar(a.Name, defaults)
	}
	v := a.Value
	switch text, isText := v.Text(); {
	case declared.Kind() == value.KindString && (v.Kind() == value.KindNumber || v.Kind() == value.KindBool):
		v = value.String(v.JSON())
	case isText && declared.Kind() != value.KindString:
		if root, problems := yamlfile.Read([]byte(text)); len(problems) == 0 {
			v = root.Value
		}
	}
	if v.Kind() != declared.Kind() && !declared.IsNull() {
		return v, fmt.Errorf("the var %q must be %s, as its default is", a.Name, kindNames[declared.Kind()])
	}
	return v, nil
}

func unknownVar(name string, vars value.Value) error {
	var names []string
	for declared := range vars.Members() {
		names = append(names, declared)
	}
	if names == nil {
		return fmt.Errorf("there is no var %s; declare it in the topology, as in vars: {%s: DEFAULT}", words.Quote(name), name)
	}
	return fmt.Errorf("there is no var %s%s", words.Quote(name), words.Hint(name, "vars", names))
}

// filler puts the values of vars in settings.
type filler struct {
	spec *Spec
	errs Errors
}

var (
	// mention matches ${vars.NAME}, which is for text, and $vars.NAME, which is for jq. $${ is a literal ${.
	mention = regexp.MustCompile(`\$\$\{|\$\{vars\.([^}]*)\}|\$vars\b(?:\.(\w+))?`)
	// mentionInJS is for an expression. A script finds its vars in its context.
	mentionInJS = regexp.MustCompile(`\bcontext\.vars\b()(?:\.(\w+))?`)
	// plainText can change the meaning of no code that it is put in.
	plainText = regexp.MustCompile(`^[\w.]*$`)
)

func (f *filler) fill(v value.Value, path []string) value.Value {
	switch v.Kind() {
	case value.KindObject:
		var members []value.Member
		for name, member := range v.Members() {
			members = append(members, value.Field(name, f.fill(member, append(slices.Clip(path), name))))
		}
		return value.Object(members...)
	case value.KindArray:
		var elements []value.Value
		for i, element := range v.Elements() {
			elements = append(elements, f.fill(element, append(slices.Clip(path), fmt.Sprint(i))))
		}
		return value.Array(elements...)
	case value.KindString:
		if len(path) != 3 || path[2] != "script" {
			return f.fillText(v, path)
		}
	default:
	}
	return v
}

func (f *filler) fillText(v value.Value, path []string) value.Value {
	text, pattern, key := v.Plain(), mention, path[len(path)-1]
	if key == "js" {
		pattern = mentionInJS
	}
	var out strings.Builder
	done := 0
	for _, at := range pattern.FindAllStringSubmatchIndex(text, -1) {
		written := text[at[0]:at[1]]
		if written == "$${" {
			continue
		}
		inText, name := strings.HasPrefix(written, "${"), text[max(at[2], at[4], 0):max(at[3], at[5], 0)]
		found, declared := f.spec.Vars.Lookup(name)
		switch {
		case name == "" && !inText:
			found = f.spec.Vars
		case !declared:
			f.errs = append(f.errs, f.spec.errorf(path, "%v", unknownVar(name, f.spec.Vars)))
		case written == text && inText && found.Kind() != value.KindString:
			return f.literal(found, path, name)
		}
		out.WriteString(text[done:at[0]])
		if done = at[1]; inText {
			out.WriteString(f.asText(found, path, name, key == "jq" || strings.LastIndex(text[:at[0]], "{{") > strings.LastIndex(text[:at[0]], "}}")))
		} else {
			out.WriteString(asCode(found))
		}
	}
	if done == 0 {
		return v
	}
	return value.String(out.String() + text[done:])
}

// literal returns a value in a form in which it is read as no variable and no template.
func (f *filler) literal(v value.Value, path []string, name string) value.Value {
	if strings.Contains(v.JSON(), "{{") {
		f.errs = append(f.errs, f.spec.errorf(path, "the var %q has {{ in it, which could be read as a template; write {{ $vars.%[1]s }}", name))
	}
	return value.Trusted(strings.ReplaceAll(v.JSON(), "${", "$${"))
}

// asText returns a value as a part of a setting's text.
func (f *filler) asText(v value.Value, path []string, name string, inCode bool) string {
	text := f.literal(v, path, name).Plain()
	switch {
	case plainText.MatchString(text):
	case inCode:
		f.errs = append(f.errs, f.spec.errorf(path, "%s", notInCode(name)))
	case f.spec.Filled == nil:
		f.spec.Filled = map[string]string{pointer(path): name}
	default:
		f.spec.Filled[pointer(path)] = name
	}
	return text
}

func notInCode(name string) string {
	return fmt.Sprintf("${vars.%s} would put its text into code; in jq write $vars.%[1]s, and give SQL a parameter in args", name)
}

// Within a string, these could be read as the end of a template's code, or as a variable.
var stringEscapes = strings.NewReplacer("$", `\u0024`, "{", `\u007b`, "}", `\u007d`)

// asCode returns a value as a literal of jq and of JavaScript.
func asCode(v value.Value) string {
	switch {
	case v.Kind() == value.KindString:
		return stringEscapes.Replace(v.JSON())
	case v.Kind() >= value.KindArray || strings.HasPrefix(v.JSON(), "-"):
		return "(" + strings.ReplaceAll(v.JSON(), "$", `\u0024`) + ")"
	}
	return v.JSON()
}

// refuseVarsInCode reports the text of a var that was put in a setting which has turned out to be code.
func (e *entry) refuseVarsInCode(config any) {
	if e.spec.Filled == nil {
		return
	}
	for path, custom := range setting.Customs(config) {
		if name, filled := e.spec.Filled[pointer(e.path(path))]; filled && slices.Contains([]string{"selector", "SQL"}, custom.SettingType()) {
			e.report(setting.Problems{{Path: path, Message: notInCode(name)}})
		}
	}
}
