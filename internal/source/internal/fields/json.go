package fields

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"slices"
	"strings"

	"github.com/mcpres/mcpres/api/v1alpha1"
	"github.com/mcpres/mcpres/internal/base/failure"
	"github.com/mcpres/mcpres/internal/base/plainjson"
)

// MaxDepth is how many objects and lists may lie within each other in what is served. Each level
// indents all that is below it, so the text grows with the square of the depth.
const MaxDepth = 100

// ErrTooDeep refuses content past MaxDepth.
var ErrTooDeep = failure.Errorf(failure.ReasonTooLarge, "the content is nested more than %d levels deep; choose fields that leave the deep part out", MaxDepth)

// TooLarge refuses content whose rendering was stopped at limit.
func TooLarge(limit int) error {
	return failure.Errorf(failure.ReasonTooLarge, "the content is over the maxSize of %d bytes; choose fewer fields or raise maxSize", limit)
}

// JSON returns the kept part of a JSON text, indented, with its keys sorted and its numbers as they
// were written. It never holds the decoded document, and stops once the result is over limit. Its
// error is ctx's, or a *failure.Error that quotes nothing of the text.
func (p Projection) JSON(ctx context.Context, text string, limit int) (string, error) {
	text = strings.TrimLeft(strings.TrimPrefix(text, "\uFEFF"), " \t\r\n")
	c := &copier{in: json.NewDecoder(strings.NewReader(text)), limit: limit, stopped: ctx.Err}
	c.in.UseNumber()
	kept, err := c.value(p, 0)
	if _, known := errors.AsType[*failure.Error](err); known {
		return "", err
	}
	switch _, next := c.in.Token(); {
	case ctx.Err() != nil:
		return "", ctx.Err()
	case err != nil && strings.Contains(err.Error(), "exceeded max depth"): // encoding/json has no type for it
		return "", ErrTooDeep
	case err != nil || !errors.Is(next, io.EOF):
		return "", failure.Errorf(failure.ReasonRefused, "fields needs one JSON document, and the content is something else")
	case text[0] != '{' && text[0] != '[':
		return "", failure.Errorf(failure.ReasonRefused, "fields needs a JSON object or list, and the content is a single value")
	case kept == "":
		return "", failure.Errorf(v1alpha1.ReasonKeyNotFound, "the content has none of the paths in fields; if it should, check their spelling and letter case")
	}
	return kept + "\n", nil
}

// copier renders what is kept of the values from in. A value of which nothing is kept renders as "".
type copier struct {
	in *json.Decoder
	// size counts the bytes rendered so far, each of them once.
	size, limit int
	stopped     func() error
}

// value renders what p keeps of the next value.
func (c *copier) value(p Projection, depth int) (text string, err error) {
	if err := c.stopped(); err != nil {
		return "", err
	}
	token, err := c.in.Token()
	if err != nil {
		return "", err
	}
	before := c.size
	switch opening, _ := token.(json.Delim); {
	case opening != 0 && depth == MaxDepth:
		return "", ErrTooDeep
	case opening == '{':
		text, err = c.object(p, depth)
	case opening == '[':
		text, err = c.list(p, depth)
	case p == nil:
		text = string(plainjson.Encode(token))
	}
	if c.size = before + len(text); err == nil && c.size >= c.limit {
		err = TooLarge(c.limit)
	}
	return text, err
}

// item renders the next value on a line of its own, after a comma and a label.
func (c *copier) item(p Projection, depth int, label string) (string, error) {
	text, err := c.value(p, depth+1)
	if text == "" || err != nil {
		return "", err
	}
	lead := ",\n" + strings.Repeat("  ", depth+1) + label
	c.size += len(lead)
	return lead + text, nil
}

func (c *copier) list(p Projection, depth int) (string, error) {
	var items strings.Builder
	// That a list is empty is an answer too.
	empty := !c.in.More()
	for c.in.More() {
		text, err := c.item(p, depth, "")
		if err != nil {
			return "", err
		}
		items.WriteString(text)
	}
	return c.enclose("[", items.String(), "]", depth, empty)
}

func (c *copier) object(p Projection, depth int) (string, error) {
	type member struct{ key, text string }
	var members []member
	for c.in.More() {
		token, err := c.in.Token()
		if err != nil {
			return "", err
		}
		key, _ := token.(string)
		var text string
		if below, wanted := p[key]; wanted || p == nil {
			text, err = c.item(below, depth, string(plainjson.Encode(key))+": ")
		} else {
			err = c.in.Decode(&skipped{})
		}
		if err != nil {
			return "", err
		} else if text != "" {
			members = append(members, member{key, text})
		}
	}
	// Some servers vary the order of keys from one reply to the next, which would look like a change.
	slices.SortStableFunc(members, func(a, b member) int { return strings.Compare(a.key, b.key) })
	var items strings.Builder
	for _, m := range members {
		items.WriteString(m.text)
	}
	return c.enclose("{", items.String(), "}", depth, p == nil)
}

// enclose reads the closing bracket, and puts the items between the two.
func (c *copier) enclose(opening, items, closing string, depth int, keepEmpty bool) (string, error) {
	_, err := c.in.Token()
	switch {
	case items != "":
		return opening + items[len(","):] + "\n" + strings.Repeat("  ", depth) + closing, err
	case keepEmpty:
		return opening + closing, err
	}
	return "", err
}

// skipped takes any value, and keeps nothing of it.
type skipped struct{}

func (*skipped) UnmarshalJSON([]byte) error { return nil }
