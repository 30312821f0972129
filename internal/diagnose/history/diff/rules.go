package diff

import (
	"regexp"
	"slices"
	"strings"

	"github.com/mcpres/mcpres/internal/base/xslices"
	"github.com/mcpres/mcpres/internal/redact"
)

// Rules say what is hidden.
type Rules struct {
	// Names redacts the names of objects, keys and images. It knows no Secret's values: those are
	// often words such as postgres, and hiding them in a name would give them away.
	Names *redact.Redactor
	// Values redacts all else.
	Values *redact.Redactor
	// NoValues says that Values lacks some Secret's values. Then only short numbers and switches are shown.
	NoValues bool
	// Env shows the values of environment variables that are plainly harmless.
	Env bool
	// Releases keeps what objects say of their Helm release.
	Releases bool
	// Selected holds what selectors name, as key and as key=value. It is kept so that they match.
	Selected map[string]bool
}

var (
	// lastName finds the name that a value stands under, which in env[NAME].value and env[NAME#2].value is NAME.
	lastName  = regexp.MustCompile(`\[([^\[\]]*?)(?:#\d+)?\](?:\.value)?$|([^.\[\]]*)$`)
	bareValue = regexp.MustCompile(`^(?:\d{1,5}|true|false|\{\}|\[\]|)$`)

	// Tools put a digest of a Secret into a label or annotation, to restart pods when it changes.
	digestKey   = regexp.MustCompile(`(?i)checksum|hash|digest|fingerprint|md5|sha-?(?:1|256|512)`)
	digestValue = regexp.MustCompile(`[0-9A-Fa-f]{32}`)
)

func isDigest(key, value string) bool {
	return digestKey.MatchString(key) || digestValue.MatchString(value)
}

// Name redacts a name or a key.
func (r Rules) Name(name string) string {
	name, _ = r.Names.Text(name)
	return name
}

// Text redacts a line of free text.
func (r Rules) Text(text string) string {
	text, _ = r.Values.Text(text)
	return text
}

// Value redacts the whole of the value at a path.
func (r Rules) Value(path, text string) string {
	match := lastName.FindStringSubmatch(path)
	name := match[1] + match[2]
	switch {
	case text == redact.Placeholder:
		return text
	case strings.HasSuffix(path, "].image") || r.NoValues && bareValue.MatchString(text):
		text = r.Name(text)
	case r.NoValues:
		return redact.Placeholder
	default:
		text, _ = r.Values.Document(text, typeOf(path))
	}
	if r.matchesWithName(name, text) || name != path && r.matchesWithName(path, text) {
		return redact.Placeholder
	}
	return text
}

func typeOf(path string) string {
	if strings.HasSuffix(path, ".yaml") || strings.HasSuffix(path, ".yml") {
		return "application/yaml"
	}
	return ""
}

// matchesWithName reports whether a rule that passes text by itself matches it beside its name, in the
// forms in which other sources would serve the two.
func (r Rules) matchesWithName(name, text string) bool {
	const enough = 1024
	line, _, _ := strings.Cut(strings.TrimSpace(text), "\n")
	line = line[:min(len(line), enough)]
	if text == "{}" || text == "[]" {
		return false
	}
	return slices.ContainsFunc([]string{name + ": " + line, name + "=" + line, encode(name) + ": " + encode(line)}, r.Names.Matches)
}

// Labels redacts labels.
func (r Rules) Labels(labels map[string]string) map[string]string {
	if len(labels) == 0 {
		return nil
	}
	shown := make(map[string]string, len(labels))
	for key, value := range labels {
		switch {
		case r.Selected[key+"="+value]:
			shown[key] = value
		case isDigest(key, value) || r.Value("["+key+"]", value) != value:
			shown[r.Name(key)] = redact.Placeholder
		default:
			shown[r.Name(key)] = value
		}
	}
	return shown
}

// Exposes is a quick test of whether a snapshot may hold a Secret's value that has just become known.
func (r Rules) Exposes(s *Snapshot) bool {
	for _, labels := range []map[string]string{s.Labels, s.Selects} {
		for _, value := range labels {
			if r.Values.Matches(value) {
				return true
			}
		}
	}
	return slices.ContainsFunc(s.Fields, func(field Field) bool {
		return r.Values.Matches(field.Text) || field.Env && r.shown(field.Path, field.Text, true) != field.Text
	})
}

// Snapshot redacts a snapshot again, after the rules have changed or a Secret has a new value.
func (r Rules) Snapshot(s *Snapshot) {
	s.Name, s.CronJob, s.Labels, s.Selects = r.Name(s.Name), r.Name(s.CronJob), r.Labels(s.Labels), r.Labels(s.Selects)
	if s.Helm != nil {
		s.Helm = &Helm{Release: r.Name(s.Helm.Release), Chart: r.Text(s.Helm.Chart), Hook: r.Text(s.Helm.Hook)}
	}
	if s.Binding != nil {
		s.Binding = &Binding{Role: r.Name(s.Binding.Role), Accounts: xslices.Map(s.Binding.Accounts, r.Name)}
	}
	for i := range s.Fields {
		field := &s.Fields[i]
		field.Path, field.Text = r.Name(field.Path), r.shown(field.Path, field.Text, field.Env)
	}
	slices.SortStableFunc(s.Fields, func(a, b Field) int { return strings.Compare(a.Path, b.Path) })
}

// Change returns a change redacted again, by other rules than those that it was recorded under.
func (r Rules) Change(c Change) Change {
	c.Old, c.New = r.shown(c.Path, c.Old, c.Env), r.shown(c.Path, c.New, c.Env)
	c.Lines = slices.Clone(c.Lines)
	// The lines of each version are redacted together, as they stood in their file.
	for _, added := range []bool{false, true} {
		var texts []string
		for _, line := range c.Lines {
			if line.Added == added {
				texts = append(texts, line.Text)
			}
		}
		r.Values.Lines(texts)
		for i, line := range c.Lines {
			if line.Added == added {
				c.Lines[i].Text, texts = texts[0], texts[1:]
			}
		}
	}
	c.Path, c.Item, c.Note = r.Name(c.Path), r.Name(c.Item), r.Name(c.Note)
	return c
}

func (r Rules) shown(path, text string, env bool) string {
	switch {
	case text == "":
		return ""
	case env && (!r.Env || !r.Values.ShowsEnv(lastName.FindStringSubmatch(path)[1], text)):
		return redact.Placeholder
	}
	return r.Value(path, text)
}
