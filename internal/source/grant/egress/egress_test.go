package egress

import (
	"context"
	"errors"
	"net"
	"net/netip"
	"strings"
	"testing"

	"github.com/spf13/pflag"

	"github.com/mcpres/mcpres/api/v1alpha1"
	"github.com/mcpres/mcpres/internal/base/failure"
)

func granting(t *testing.T, texts ...string) *Grants {
	t.Helper()
	var grants Grants
	flags := pflag.NewFlagSet("test", pflag.ContinueOnError)
	flags.Var(&grants, "egress", "")
	for _, text := range texts {
		if err := flags.Parse([]string{"--egress", text}); err != nil {
			t.Fatal(err)
		}
	}
	return &grants
}

func refused(err error) bool {
	return err != nil && failure.Explain(err).Reason == v1alpha1.ReasonDestinationNotPermitted
}

func TestFlag(t *testing.T) {
	got := granting(t, "shop=API.GitHub.com.", "*=*.Example.org", "shop=10.1.2.3/8", "shop=[::1]", "shop = 10.0.0.1").String()
	if want := "shop=api.github.com,*=*.example.org,shop=10.0.0.0/8,shop=::1,shop=10.0.0.1"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
	for _, text := range []string{
		"", "shop", "=a.example", "shop=", "Shop=a.example", "shop=*", "shop=*.", "shop=a.*.example", "shop=*example.org", "shop=a.example:443",
		"shop=https://a.example", "shop=a.example,b.example", "shop=10.0.0.0/33", "shop=10.0.0.256", "shop=fe80::1%eth0", "shop=bücher.example",
	} {
		if err := new(Grants).Set(text); err == nil {
			t.Errorf("%q was accepted", text)
		}
	}
}

func TestCheck(t *testing.T) {
	names := map[string]string{"db.shop.svc": "10.0.0.7", "public.example": "192.0.2.1", "self.example": "127.0.0.1"}
	lookup := func(_ context.Context, _, host string) ([]netip.Addr, error) {
		if address, ok := names[host]; ok {
			return []netip.Addr{netip.MustParseAddr(address)}, nil
		}
		return nil, errors.New("no such host")
	}
	for _, c := range []struct {
		grant, host string
		want        bool
	}{
		{"shop=api.example", "API.example.", true},
		{"*=api.example", "api.example", true},
		{"other=api.example", "api.example", false},
		{"shop=api.example", "x.api.example", false},
		{"shop=api.example", "api.example.org", false},
		{"shop=*.example.org", "a.b.Example.org", true},
		{"shop=*.example.org", "example.org", false},
		{"shop=*.example.org", ".example.org", false},
		{"shop=*.example.org", "badexample.org", false},
		{"shop=k.example", "\u212a.example", false},
		{"shop=10.0.0.0/8", "10.9.9.9", true},
		{"shop=10.0.0.0/8", "::ffff:10.9.9.9", true},
		{"shop=10.0.0.0/8", "11.0.0.1", false},
		{"shop=10.0.0.0/8", "db.shop.svc", true},
		{"shop=10.0.0.0/8", "public.example", false},
		{"shop=10.0.0.0/8", "unknown.example", false},
		{"shop=db.shop.svc", "10.0.0.7", false},
		{"shop=2001:db8::/32", "2001:DB8::1", true},
		{"shop=64:ff9b::/96", "64:ff9b::192.0.2.1", true},
		{"shop=127.0.0.1", "127.0.0.1", true},
		{"shop=127.0.0.0/8", "127.0.0.2", true},
		{"shop=127.0.0.1", "localhost", true},
		{"shop=::1", "::1", true},
		{"shop=127.0.0.1", "127.0.0.2", false},
		{"shop=localhost", "LocalHost", false},
		{"shop=0.0.0.0/0", "127.0.0.1", false},
		{"shop=0.0.0.0/0", "self.example", false},
		{"shop=::/0", "::1", false},
	} {
		route := granting(t, c.grant).Route("shop", c.host)
		route.lookup = lookup
		if err := route.Check(t.Context()); c.want && err != nil || !c.want && !refused(err) {
			t.Errorf("with %s, Check(%s) = %v", c.grant, c.host, err)
		}
	}
}

func TestNoGrantOpens(t *testing.T) {
	route := granting(t, "*=0.0.0.0/0", "*=::/0", "*=169.254.169.254", "*=127.0.0.1", "*=api.example").Route("shop", "api.example")
	for text := range strings.FieldsSeq(`169.254.169.254 169.254.0.1 ::ffff:169.254.169.254 ::169.254.169.254 fe80::1 fe80::1%eth0 fd00:ec2::254%eth0
		64:ff9b::169.254.169.254 64:ff9b:1::169.254.169.254 64:ff9b::127.0.0.1 64:ff9b::100.100.100.200 2002:a9fe:a9fe::1
		100.100.100.200 168.63.129.16 192.0.0.192 fd00:ec2::254 fd00:ec2::23 fd20:ce::254
		0.0.0.0 0.1.2.3 :: ::ffff:0.0.0.0 224.0.0.1 ff02::1 255.255.255.255`) {
		if err := route.permit(netip.MustParseAddr(text)); !refused(err) {
			t.Errorf("permit(%s) = %v", text, err)
		}
	}
}

func TestRefusalSaysWhatToSet(t *testing.T) {
	route := new(Grants).Route("shop", "api.example")
	route.lookup = nil // Without a grant, not even the name may leave.
	if err := route.Check(t.Context()); !refused(err) || !strings.Contains(err.Error(), "egress value (the flag --egress shop=api.example)") {
		t.Errorf("Check = %v", err)
	}
}

func TestDialChecksTheAddressBehindAName(t *testing.T) {
	listener, err := new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer listener.Close()
	_, port, _ := net.SplitHostPort(listener.Addr().String())
	for grant, want := range map[string]bool{"shop=127.0.0.1": true, "shop=localhost": false, "shop=0.0.0.0/0": false, "other=127.0.0.1": false} {
		conn, err := granting(t, grant).Route("shop", "localhost").Dial(t.Context(), "tcp", "localhost:"+port)
		if want && err != nil || !want && !refused(err) {
			t.Errorf("with %s, Dial = %v", grant, err)
		}
		if err == nil {
			_ = conn.Close()
		}
	}
}
