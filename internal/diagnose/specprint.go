package diagnose

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/mcpres/mcpres/internal/base/xslices"
	"github.com/mcpres/mcpres/internal/redact"
	"github.com/mcpres/mcpres/internal/report/fit"
)

// specPrinter writes the fields of a Spec in YAML's flow style. It redacts each value before it
// quotes or cuts it.
type specPrinter struct {
	*printer

	// showsEnv is redact.env: Sensitive.
	showsEnv bool
}

// valueBytes is the most that one value, such as a script, may take.
const valueBytes = 500

// Where the Secrets' values are not known, only names, settings such as IfNotPresent, and amounts show.
var (
	namingKeys      = wordSet("image name key port secretName claimName serviceAccountName labels matchLabels nodeSelector")
	settingOrAmount = regexp.MustCompile(`^(([A-Z][a-z]+)+|\d{1,5}([KMGT]i?|m|%)?)$`)
)

var needsNoQuotes = regexp.MustCompile(`^[-\w./@=%+$()*]+(:[-\w./@=%+$()*]+)*$`)

// lines returns the spec, and apart from it the environment, which may be long.
func (p specPrinter) lines(spec *Spec) (lines, env []Line) {
	var container, envContainer string
	for _, f := range spec.fields {
		text := p.field(f)
		switch last := len(env) - 1; {
		case f.part == ofEnv && f.container == envContainer && len(env[last].text)+len(text) < 200:
			env[last].text += ", " + text
		case f.part == ofEnv:
			env, envContainer = append(env, linef("in %s, %s", f.container, text)), f.container
		case f.part == ofContainer:
			if f.container != container {
				lines, container = append(lines, linef("%s", f.container)), f.container
			}
			lines = append(lines, Line{text: text, indent: 1})
		default:
			lines = append(lines, Line{text: text})
		}
	}
	return lines, env
}

// drift says where a pod differs from its template.
func (p specPrinter) drift(found []difference) (lines []Line) {
	var injected []string
	for _, d := range found {
		f := d.pod
		var text string
		switch {
		case d.pod == nil:
			f, text = d.template, "lacks "+p.field(*d.template)
		case d.template == nil:
			text = "adds " + p.field(*d.pod)
		default:
			text = fmt.Sprintf("has %s in place of %s", p.field(*d.pod), p.field(*d.template))
		}
		// A container that only one of them has is named once, by its image.
		if slices.Contains(injected, f.container) {
			continue
		}
		if f.part == ofContainer && f.name == "image" && (d.pod == nil || d.template == nil) {
			injected = append(injected, f.container)
			verb, image, _ := strings.Cut(text, " ")
			text = fmt.Sprintf("%s %s with %s", verb, f.container, image)
		} else if f.container != "" {
			text = f.container + " " + text
		}
		lines = xslices.AppendNew(lines, Line{text: text})
	}
	return firstLines(lines, 6)
}

func (p specPrinter) field(f field) string {
	fields, _ := f.value.(map[string]any)
	switch f.part {
	case ofEnv:
		return p.variable(f.name, fields)
	case ofVolume:
		return fmt.Sprintf("volume %s is %s", f.name, p.value("", fields))
	default:
		return f.name + ": " + p.value(f.name, f.value)
	}
}

func (p specPrinter) variable(name string, fields map[string]any) string {
	from := mapAt(fields, "valueFrom")
	for key, kind := range map[string]string{"secretKeyRef": kindSecret, "configMapKeyRef": kindConfigMap} {
		if ref := mapAt(from, key); ref != nil {
			return fmt.Sprintf("%s from %s %s key %s", name, kind, p.name(ref["name"]), p.name(ref["key"]))
		}
	}
	if from != nil {
		return name + " from " + p.value("", from)
	}
	return name + "=" + p.ifHarmless(p.showsEnv, name, fields["value"])
}

func (p specPrinter) name(value any) string { return p.counted(p.ForNames().Show(rawOf(value))) }

// rawOf takes anything but a string for an empty one.
func rawOf(value any) redact.Raw {
	raw, _ := value.(redact.Raw)
	return raw
}

// forValues returns nil, and notes why, if the pods' Secrets cannot be read.
func (p specPrinter) forValues() *redact.Redactor {
	if p.workload() == nil {
		p.note(withheldNote)
	}
	return p.workload()
}

// ifHarmless returns a value that may be anything, if it may be shown at all and is plainly harmless.
func (p specPrinter) ifHarmless(mayShow bool, name string, value any) string {
	raw := rawOf(value)
	if raw.IsEmpty() {
		return quoted("")
	}
	if mayShow && p.forValues() != nil {
		if text, matches := p.forValues().Show(raw); matches == 0 && p.forValues().ShowsEnv(name, text) {
			return quoted(text)
		}
	}
	return p.counted(redact.Placeholder, 1)
}

// value writes the value of a key.
func (p specPrinter) value(key string, value any) string {
	var items []string
	switch value := value.(type) {
	case map[string]any:
		for _, name := range sortedKeys(value) {
			switch _, isText := value[name].(redact.Raw); {
			case key == "annotations" || key == "volumeAttributes" || key == "options" && isText:
				items = append(items, name+": "+p.ifHarmless(true, name, value[name]))
			case key == "httpHeaders" && name == "value":
				items = append(items, "value: "+p.ifHarmless(p.showsEnv, p.name(value["name"]), value[name]))
			case namingKeys.Has(key):
				items = append(items, name+": "+p.value(key, value[name]))
			default:
				items = append(items, name+": "+p.value(name, value[name]))
			}
		}
		return "{" + strings.Join(items, ", ") + "}"
	case []any:
		if key == "command" || key == "args" {
			return p.command(value)
		}
		for _, item := range value {
			items = append(items, p.value(key, item))
		}
		return "[" + strings.Join(items, ", ") + "]"
	case redact.Raw:
		text := p.counted(cmp.Or(p.forValues(), p.ForNames()).Show(value))
		if p.forValues() == nil && !namingKeys.Has(key) && !settingOrAmount.MatchString(text) {
			return p.counted(redact.Placeholder, 1)
		}
		return quoted(text)
	}
	return fmt.Sprint(value)
}

func (p specPrinter) command(value []any) string {
	if p.forValues() == nil {
		return p.counted(redact.Placeholder, 1)
	}
	items, count := p.forValues().ShowCommand(xslices.Map(value, rawOf))
	return p.counted("["+strings.Join(xslices.Map(items, quoted), ", ")+"]", count)
}

func quoted(text string) string {
	if text = fit.Shorten(text, valueBytes); needsNoQuotes.MatchString(text) || text == redact.Placeholder {
		return text
	}
	return strconv.Quote(text)
}
