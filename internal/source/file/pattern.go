package file

import (
	"path"
	"slices"
	"strings"

	"github.com/mcpres/mcpres/api/v1alpha1"
	"github.com/mcpres/mcpres/internal/base/failure"
	"github.com/mcpres/mcpres/internal/base/uri"
	"github.com/mcpres/mcpres/internal/source"
)

// pattern is file.path, with what it takes to tell which files fit it.
type pattern struct {
	source.Field

	dir      string         // holds every file that fits
	segments []source.Field // the path, split at its slashes
	spanning int            // the segment with the URI's {+name} in it, or -1
	span     string         // that variable's name
}

func parsePattern(spec source.Spec) (pattern, error) {
	text := path.Clean(spec.Source.File.Path)
	field, err := spec.Field("file.path", text)
	if err != nil {
		return pattern{}, err
	}
	p := pattern{Field: field, dir: path.Dir(field.Prefix()), spanning: -1}
	if len(field.Variables()) == 0 {
		return p, nil
	}
	template, err := uri.Parse(spec.URI)
	if err != nil {
		return pattern{}, failure.Errorf(v1alpha1.ReasonInvalidURI, "spec.uri: %v", err)
	}
	for i, text := range strings.Split(text, "/") {
		segment, err := spec.Field("file.path", text)
		if err != nil {
			return pattern{}, err
		}
		if at := slices.IndexFunc(segment.Variables(), template.Spans); at >= 0 {
			p.spanning, p.span = i, segment.Variables()[at]
		}
		p.segments = append(p.segments, segment)
	}
	return p, nil
}

// nested reports whether files in the directories below dir can fit.
func (p pattern) nested() bool {
	return p.spanning >= 0 || len(p.segments) > strings.Count(p.Prefix(), "/")+1
}

// match returns the values that expand to name. It goes segment by segment, since only a {+name}
// can hold a slash.
func (p pattern) match(name string) (source.Params, bool) {
	parts := strings.Split(name, "/")
	if extra := len(parts) - len(p.segments); extra > 0 && p.spanning >= 0 {
		end := p.spanning + extra + 1
		parts = slices.Replace(parts, p.spanning, end, strings.Join(parts[p.spanning:end], "/"))
	}
	if len(parts) != len(p.segments) {
		return nil, false
	}
	var params source.Params
	for i, segment := range p.segments {
		var ok bool
		if params, ok = segment.Match(parts[i], params); !ok {
			return nil, false
		}
	}
	for variable, value := range params {
		if variable != p.span && strings.Contains(value, "/") {
			return nil, false
		}
	}
	return params, true
}
