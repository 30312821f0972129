package volume

import (
	"strings"
	"testing"

	"github.com/spf13/pflag"

	"github.com/mcpres/mcpres/api/v1alpha1"
	"github.com/mcpres/mcpres/internal/testing/sourcetest"
)

func TestGrantsHoldForTheirNamespace(t *testing.T) {
	var grants Grants
	flags := pflag.NewFlagSet("serve", pflag.ContinueOnError)
	flags.Var(&grants, "volume", "")
	if err := flags.Parse([]string{"--volume=shop/docs=/own", "--volume=*/docs=/shared/", "--volume=shop/odd=/a=b,c"}); err != nil {
		t.Fatal(err)
	}
	for _, c := range []struct{ namespace, name, want string }{
		{"shop", "docs", "/own"}, {"search", "docs", "/shared"}, {"shop", "odd", "/a=b,c"}, {"search", "odd", ""},
	} {
		if v, err := grants.Lookup(c.namespace, c.name); v.dir != c.want || (err == nil) != (c.want != "") {
			t.Errorf("Lookup(%s, %s) = %q, %v; want %q", c.namespace, c.name, v.dir, err, c.want)
		}
	}
}

func TestRefusalSaysWhatToSet(t *testing.T) {
	_, err := new(Grants).Lookup("shop", "docs")
	if sourcetest.Reason(err) != v1alpha1.ReasonVolumeNotPermitted ||
		!strings.Contains(err.Error(), "--volume shop/docs=PATH") || !strings.Contains(err.Error(), "Helm value volumes") {
		t.Error(err)
	}
}

func TestRefusesMalformedGrants(t *testing.T) {
	grants := Grants{dirs: map[string]string{"shop/docs": "/first"}}
	for _, value := range []string{"", "docs=/a", "shop/docs", "shop/docs=", "/docs=/a", "shop/=/a", "Shop/docs=/a", "shop/*=/a", "shop/docs=/second"} {
		if err := grants.Set(value); err == nil {
			t.Errorf("%q was accepted", value)
		}
	}
}
