package cli

import (
	"errors"
	"strings"

	"github.com/spf13/pflag"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/mcpres/mcpres/internal/resource/expose"
)

// repeated is a flag that may be given several times. It is a pflag.SliceValue, so that config can hand
// each value on to connect.
type repeated struct {
	valueType string
	accept    func(string) error
	// portable, if set, rewrites a value for a program that runs in another directory.
	portable func(string) string

	typed []string
}

func newFilesFlag() *repeated {
	return &repeated{valueType: "PATH", portable: absolute, accept: notEmpty}
}

func notEmpty(value string) error {
	if value == "" {
		return errors.New("it must not be empty")
	}
	return nil
}

// grantFlag is one of serve's flags that grant something.
func grantFlag(grants pflag.Value, portable func(string) string) *repeated {
	return &repeated{valueType: grants.Type(), accept: grants.Set, portable: portable}
}

func (r *repeated) Set(value string) error {
	r.typed = append(r.typed, value)
	return r.accept(value)
}

func (r *repeated) Append(value string) error { return r.Set(value) }

func (r *repeated) Replace([]string) error { return errors.New("a value cannot be taken back") }

func (r *repeated) GetSlice() (values []string) {
	for _, value := range r.typed {
		if r.portable != nil {
			value = r.portable(value)
		}
		values = append(values, value)
	}
	return values
}

func (r *repeated) String() string { return strings.Join(r.typed, ",") }

func (r *repeated) Type() string { return r.valueType }

// pathFlag is an absolute path, for the same reason.
type pathFlag string

func (p *pathFlag) Set(path string) error {
	*p = pathFlag(absolute(path))
	return notEmpty(path)
}

func (p *pathFlag) String() string { return string(*p) }

func (*pathFlag) Type() string { return "FILE" }

// selectorFlag is kubectl's -l.
type selectorFlag struct {
	typed  string
	parsed *metav1.LabelSelector
}

func (s *selectorFlag) Set(text string) (err error) {
	// kubectl would keep only the last, which here would expose what the first leaves out.
	if s.parsed != nil {
		return errors.New("give it once, with commas between its terms")
	}
	s.typed = text
	s.parsed, err = expose.ParseSelector(text)
	return err
}

func (s *selectorFlag) String() string { return s.typed }

func (*selectorFlag) Type() string { return "SELECTOR" }
