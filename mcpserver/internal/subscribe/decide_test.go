package subscribe

import (
	"testing"
	"time"

	"github.com/mcpres/mcpres/internal/notify"
	"github.com/mcpres/mcpres/internal/resource/registry"
)

func TestHear(t *testing.T) {
	var nobody registry.Key
	open, other, hidden, unknown := registry.Key{Name: "open"}, registry.Key{Name: "other"}, registry.Key{Name: "hidden"}, registry.Key{Name: "unknown"}
	permissions := map[registry.Key]permission{open: granted, other: granted, hidden: refused, unknown: undecided}
	serves := func(owner registry.Key) knowledge { return knowledge{owner: owner} }
	gone := func(owner registry.Key) knowledge { return knowledge{owner: owner, gone: true} }
	for name, c := range map[string]struct {
		known knowledge
		owner registry.Key
		after knowledge
		want  permission
	}{
		"a change":                               {serves(open), open, serves(open), granted},
		"a new owner":                            {serves(open), other, serves(other), granted},
		"a return":                               {gone(open), open, serves(open), granted},
		"a readable owner after a hidden one":    {knowledge{}, open, serves(open), granted},
		"a removal":                              {serves(open), nobody, gone(open), granted},
		"a removal again":                        {gone(open), nobody, gone(open), granted},
		"a hidden owner takes over":              {serves(open), hidden, knowledge{}, granted},
		"a hidden owner comes after a removal":   {gone(open), hidden, knowledge{}, refused},
		"a hidden owner changes":                 {knowledge{}, hidden, knowledge{}, refused},
		"a hidden owner goes":                    {knowledge{}, nobody, knowledge{}, refused},
		"a change after a revocation":            {serves(hidden), hidden, serves(hidden), refused},
		"a removal after a revocation":           {serves(hidden), nobody, serves(hidden), refused},
		"no decision on the owner":               {serves(open), unknown, serves(open), undecided},
		"no decision on the owner that has gone": {serves(unknown), nobody, serves(unknown), undecided},
		"no decision on the one that was ousted": {serves(unknown), hidden, serves(unknown), undecided},
	} {
		if after, got := decideUpdate(c.known, c.owner, func(key registry.Key) permission { return permissions[key] }); after != c.after || got != c.want {
			t.Errorf("%s: got %+v and %d, want %+v and %d", name, after, got, c.after, c.want)
		}
	}
}

func TestAListWatch(t *testing.T) {
	now := time.Now()
	fresh, overdue := notify.Reminder{}.After(now, true), notify.Reminder{}.After(now.Add(-time.Hour), true)
	for name, c := range map[string]struct {
		before                   listWatch
		behind                   bool
		wantTold, wantOwed, asks bool
	}{
		"unchanged":                    {before: listWatch{digest: 1}, behind: true},
		"changed":                      {before: listWatch{digest: 2}, wantTold: true, asks: true},
		"unknown":                      {before: listWatch{}, wantTold: true, asks: true},
		"changed while a peer lags":    {before: listWatch{digest: 2}, behind: true, wantTold: true, wantOwed: true, asks: true},
		"the peer still lags":          {before: listWatch{digest: 1, reminder: fresh}, behind: true, wantOwed: true, asks: true},
		"the peer has caught up":       {before: listWatch{digest: 1, reminder: fresh}, wantTold: true, asks: true},
		"the peer has lagged for long": {before: listWatch{digest: 1, reminder: overdue}, behind: true, wantTold: true, wantOwed: true, asks: true},
	} {
		asked := false
		after, told := c.before.after(now, 1, func() bool { asked = true; return c.behind })
		if told != c.wantTold || after.reminder.Owed() != c.wantOwed || asked != c.asks || after.digest != 1 {
			t.Errorf("%s: told %t, asked %t, and then %+v", name, told, asked, after)
		}
	}
}
