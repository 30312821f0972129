package cli

import (
	"fmt"
	"strings"
	"testing"

	"github.com/spf13/cobra"
)

// resolved returns each place that the flags come to on a line, or the error.
func resolved(args ...string) string {
	cmd := &cobra.Command{Use: "list"}
	target := addTargetFlags(cmd)
	if err := cmd.ParseFlags(args); err != nil {
		return err.Error()
	}
	if err := target.resolve(cmd); err != nil {
		return err.Error()
	}
	var lines []string
	for _, p := range target.places {
		o := p.endpoint
		lines = append(lines, strings.Join(strings.Fields(fmt.Sprintln(p.name, p.kube.overrides.CurrentContext, o.URL, o.Identity, o.ServiceAccount, o.TokenFile, o.CAFile)), " "))
	}
	return strings.Join(lines, "\n")
}

func TestEachClusterGetsOnlyItsOwnCredential(t *testing.T) {
	for args, want := range map[string]string{
		"--token-file a=b --context c":                                 "c a=b",
		"--clusters a=x,b=http://b,c --token-file B=f --ca-file ./c=a": "a x ./c=a\nb http://b f ./c=a\nc c ./c=a",
		"--clusters a,b=http://b --service-account n/s":                "a a n/s\nb http://b",
		"--clusters a,b=http://b --identity self":                      "a a self\nb http://b",
		"--clusters a,b --identity self --token-file b=f":              "a a self\nb b f",
		"--clusters a --clusters b --url b=http://b --identity b=self": "a a\nb b http://b self",
	} {
		if got := resolved(strings.Fields(args)...); got != want {
			t.Errorf("%s gives\n%s\nwant\n%s", args, got, want)
		}
	}
	for args, want := range map[string]string{
		"--clusters a,b --token-file f":                   "must say which cluster",
		"--clusters a,b --url http://a/?x=y":              "must say which cluster",
		"--clusters a,b --token-file c=f":                 "is for c, which --clusters does not have",
		"--clusters a,b --token-file a=":                  "must not be empty",
		"--clusters a,b=http://b --service-account b=n/s": "needs a context for b",
		"--clusters a,b=http://b --identity b=self":       "needs a context for b",
		"--clusters a,b --token t":                        "excludes --token",
		"--clusters a,b --server https://s":               "excludes --server",
		"--clusters a,b=http://b --local":                 "needs a context for b",
		"--clusters a,b --user u":                         "excludes --user",
		"--clusters a=http://u:hunter2@a":                 "must not hold a credential",
	} {
		if got := resolved(strings.Fields(args)...); !strings.Contains(got, want) || strings.Contains(got, "hunter2") {
			t.Errorf("%s gives %s", args, got)
		}
	}
}

func TestClustersAsPeopleTypeThem(t *testing.T) {
	const untidy = " Prod = arn:aws:eks:eu:1:cluster/p , Dev,\r\n"
	var tooMany string
	for i := range 33 {
		tooMany += fmt.Sprintf("c%d,", i)
	}
	for list, want := range map[string]string{
		untidy:             "prod arn:aws:eks:eu:1:cluster/p\ndev Dev",
		"a,a":              "a a",
		"a=x,A=y":          "two clusters are called a",
		"":                 "takes 1 to 32 clusters, not 0",
		tooMany:            "not 33",
		"gke_shop_prod":    "as in prod=gke_shop_prod",
		"a+b=x":            "is not a valid cluster name",
		"é=x":              "is not a valid cluster name",
		"a=":               "needs a context or a URL",
		"https://h/mcp?a=": "a URL needs a name",
	} {
		if got := resolved("--clusters", list); !strings.Contains(got, want) {
			t.Errorf("%q gives %s", list, got)
		}
	}
}
