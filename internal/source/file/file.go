// Package file serves the files of granted volumes.
package file

import (
	"context"
	"io"
	"path"
	"strings"
	"time"

	"github.com/mcpres/mcpres/api/v1alpha1"
	"github.com/mcpres/mcpres/internal/base/failure"
	"github.com/mcpres/mcpres/internal/source"
	"github.com/mcpres/mcpres/internal/source/grant/volume"
)

const (
	// Volumes are polled because network file systems report no changes.
	pollInterval = 2 * time.Second
	sniffBytes   = 4096
)

// Kind returns the file kind of source.
func Kind(grants *volume.Grants) source.Kind {
	return source.Kind{PollList: true, New: func(_ context.Context, spec source.Spec) (source.Source, error) {
		pattern, err := parsePattern(spec)
		if err != nil {
			return nil, err
		}
		s := &files{spec: spec, pattern: pattern, fallback: spec.Source.File.Fallback, index: spec.View == v1alpha1.ViewIndex}
		s.volume, s.notGranted = grants.Lookup(spec.Namespace, spec.Source.File.Volume)
		return s, nil
	}}
}

type files struct {
	spec       source.Spec
	volume     volume.Volume
	notGranted error // a matter for ResolvedRefs, so New does not return it
	pattern    pattern
	fallback   string
	index      bool
}

func (s *files) Read(ctx context.Context, params source.Params) (content source.Content, err error) {
	if s.notGranted != nil {
		return content, s.notGranted
	}
	err = s.orFallback(s.pattern.Expand(params), func(name string) (err error) {
		if s.index {
			content, err = s.readIndex(ctx, name)
		} else {
			content, err = s.readFile(name)
		}
		return err
	})
	return content, err
}

func (s *files) List(ctx context.Context) ([]source.Params, error) {
	if s.notGranted != nil {
		return nil, s.notGranted
	}
	if name := s.pattern.Fixed(); name != "" {
		if err := s.orFallback(name, func(name string) error { return s.check(ctx, name) }); err != nil {
			return nil, err
		}
		return source.Single(), nil
	}

	listing, err := s.volume.Walk(ctx, s.pattern.dir, s.index || s.pattern.nested())
	if failure.IsMissing(err) && s.fallback != "" && s.check(ctx, s.fallback) == nil {
		return nil, nil
	}
	var list []source.Params
	for _, name := range s.instances(listing) {
		if params, ok := s.pattern.match(path.Join(s.pattern.dir, name)); ok {
			list = append(list, params)
		}
	}
	if listing.Partial {
		err = source.ErrPartialList
	}
	return list, err
}

func (s *files) Watch(ctx context.Context, scope source.Scope, changed func()) {
	if scope.Subscribed && s.notGranted == nil {
		source.Poll(ctx, pollInterval, changed)
	}
}

func (s *files) MIMEType(params source.Params) string {
	if s.index {
		return source.JSON
	}
	return source.TypeByName(s.pattern.Expand(params))
}

// orFallback calls use with name, and with the fallback if that is missing. If both are, the error
// is about name.
func (s *files) orFallback(name string, use func(name string) error) error {
	err := use(name)
	if s.fallback != "" && failure.IsMissing(err) {
		if second := use(s.fallback); !failure.IsMissing(second) {
			return second
		}
	}
	return err
}

// check says whether name could be read.
func (s *files) check(ctx context.Context, name string) error {
	if s.index {
		_, err := s.volume.Walk(ctx, name, false)
		return err
	}
	file, _, err := s.volume.Open(name)
	if err == nil {
		_ = file.Close()
	}
	return err
}

// instances returns the listing's files or, for an index, the directories that hold some.
func (s *files) instances(listing volume.Listing) []string {
	var names []string
	seen := map[string]bool{".": true}
	for _, file := range listing.Files {
		if !s.index {
			names = append(names, file.Path)
			continue
		}
		for dir := path.Dir(file.Path); !seen[dir]; dir = path.Dir(dir) {
			names, seen[dir] = append(names, dir), true
		}
	}
	return names
}

func (s *files) readFile(name string) (source.Content, error) {
	file, info, err := s.volume.Open(name)
	if err != nil {
		return source.Content{}, err
	}
	defer file.Close()
	limit := int64(s.spec.Limit)
	if info.Size() > limit {
		return source.Content{}, failure.TooLarge(info.Size(), s.spec.Limit)
	}
	var data strings.Builder
	data.Grow(int(info.Size()))
	size, err := io.Copy(&data, io.LimitReader(file, limit+1))
	if err != nil {
		return source.Content{}, s.volume.Explain(name, err)
	}
	if size > limit {
		return source.Content{}, failure.Errorf(failure.ReasonTooLarge, "the file grew past the maxSize of %d bytes while it was read", limit)
	}
	return source.Content{Data: data.String(), Name: name}, nil
}

func (s *files) readIndex(ctx context.Context, dir string) (source.Content, error) {
	listing, err := s.volume.Walk(ctx, dir, true)
	if err != nil {
		return source.Content{}, err
	}
	if listing.Partial {
		return source.Content{}, failure.Errorf(failure.ReasonTooLarge,
			"the directory holds more than %d entries or %d levels, too many for an index; set path to a smaller one", volume.MaxEntries, volume.MaxDepth)
	}
	entries := make([]source.IndexEntry, len(listing.Files))
	for i, file := range listing.Files {
		entries[i] = source.IndexEntry{Name: file.Path, Size: file.Size, MIMEType: s.typeOf(path.Join(dir, file.Path))}
	}
	return source.Index(entries)
}

// typeOf opens a file only if its name does not tell.
func (s *files) typeOf(name string) string {
	if known := source.TypeByName(name); known != "" {
		return known
	}
	const unknown = "application/octet-stream"
	file, _, err := s.volume.Open(name)
	if err != nil {
		return unknown
	}
	defer file.Close()
	start, err := io.ReadAll(io.LimitReader(file, sniffBytes))
	if err != nil {
		return unknown
	}
	return source.TypeOf(name, string(start))
}
