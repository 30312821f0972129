package leader

import (
	"context"
	"testing"
)

func TestWhileWorksOnceInEachTerm(t *testing.T) {
	lease, terms := New(), make(chan context.Context)
	go lease.While(t.Context(), func(term context.Context) {
		terms <- term
		<-term.Done()
	})
	for range 2 {
		term, lose := context.WithCancel(t.Context())
		lease.Lead(term)
		working := <-terms
		if working.Err() != nil {
			t.Error("the work began with a term that is over")
		}
		lose()
		<-working.Done()
	}
}
