package fields

import (
	"context"
	"encoding/json"
	"errors"
	"reflect"
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"github.com/mcpres/mcpres/api/v1alpha1"
	"github.com/mcpres/mcpres/internal/base/failure"
	"github.com/mcpres/mcpres/internal/source"
	"github.com/mcpres/mcpres/internal/testing/sourcetest"
)

func TestStopsAtItsLimits(t *testing.T) {
	nested := func(depth int) string { return strings.Repeat("[", depth) + strings.Repeat("]", depth) }
	for _, c := range []struct{ name, document, reason, says string }{
		{"as deep as allowed", `{"a":` + nested(MaxDepth-1) + `}`, "", ""},
		{"one deeper", `{"a":` + nested(MaxDepth) + `}`, failure.ReasonTooLarge, "100 levels"},
		{"far deeper", `{"a":` + nested(45000) + `}`, failure.ReasonTooLarge, "100 levels"},
		{"deep where nothing is kept", `{"a":1,"b":` + nested(9000) + `}`, "", ""},
		{"too deep even to pass over", `{"a":1,"b":` + nested(45000) + `}`, failure.ReasonTooLarge, "100 levels"},
		// The document is broken, so only a check on the way can give this answer.
		{"large once indented", `{"a":[` + strings.Repeat("0,", 20000), failure.ReasonTooLarge, "maxSize of 65536"},
		{"a misspelt path", `{"A":1}`, v1alpha1.ReasonKeyNotFound, "spelling"},
	} {
		_, err := Projection{"a": nil}.JSON(t.Context(), c.document, 64<<10)
		if sourcetest.Reason(err) != c.reason || err != nil && !strings.Contains(err.Error(), c.says) {
			t.Errorf("%s: %v", c.name, err)
		}
	}
	gone, leave := context.WithCancel(t.Context())
	leave()
	if _, err := (Projection{"a": nil}).JSON(gone, `{"a":1}`, 100); !errors.Is(err, context.Canceled) {
		t.Errorf("with the caller gone: %v", err)
	}
}

func TestTellsAMisspeltPathFromAnAbsentOne(t *testing.T) {
	for text, want := range map[string]bool{
		"kind": true, "metadata.labels.anything": true, "spec.containers.livenessProbe.httpGet.port": true, "spec.volumes.secret": true,
		"spec.container": false, "Status": false, "status.phase.name": false, "metadata.labels.app.kubernetes": false,
	} {
		if keys, _ := split(text); Path(keys).Fits(reflect.TypeFor[*corev1.Pod]()) != want {
			t.Errorf("%s fits a Pod: %v", text, !want)
		}
	}
}

// FuzzJSON holds the copier to a projection of the decoded document.
func FuzzJSON(f *testing.F) {
	f.Add("a.b\nc", `{"c":{"z":[],"y":{}},"a":[{"b":1.0,"x":2},7,[{"b":"<\u2028"}]],"x":null}`)
	f.Add("['a.b'][*].c\n$.d\\.e", `[{"a.b":[],"d.e":true}]`)
	f.Fuzz(func(t *testing.T, paths, document string) {
		p, err := Parse("http.fields", strings.Split(paths, "\n"))
		if err != nil {
			return
		}
		for _, path := range p.paths() {
			if again, _ := split(path.String()); !slices.Equal(again, path) {
				t.Errorf("%q is written %s", []string(path), path)
			}
		}
		got, err := p.JSON(t.Context(), document, 1<<20)
		if document = strings.TrimPrefix(document, "\uFEFF"); !json.Valid([]byte(document)) {
			if err == nil {
				t.Errorf("made %s of what is no JSON", got)
			}
			return
		}
		kept, found := p.apply(decode(document))
		want, _ := source.MarshalJSON(kept)
		// Decoding keeps only the last of a repeated key, and the copier keeps all.
		if got != want && (found || err == nil) && sourcetest.Reason(err) != failure.ReasonTooLarge && !repeatsAKey(document) {
			t.Errorf("got %s, %v; want %s", got, err, want)
		}
	})
}

func decode(text string) (document any) {
	decoder := json.NewDecoder(strings.NewReader(text))
	decoder.UseNumber()
	_ = decoder.Decode(&document)
	return document
}

func repeatsAKey(document string) bool {
	tokens := func(text string) (count int) {
		decoder := json.NewDecoder(strings.NewReader(text))
		for decoder.UseNumber(); ; count++ {
			if _, err := decoder.Token(); err != nil {
				return count
			}
		}
	}
	again, _ := source.MarshalJSON(decode(document))
	return tokens(again) < tokens(document)
}
