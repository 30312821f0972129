package cli

import (
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/spf13/cobra"
)

func TestProgressShowsOnATerminalAndLeavesNothing(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var screen, pipe strings.Builder
		cmd := &cobra.Command{}
		work := func() {
			progress(cmd, "Quick")()
			defer progress(cmd, "Slow")()
			time.Sleep(1500 * time.Millisecond)
			cmd.PrintErrln("warning: \x1b[2J")
			time.Sleep(time.Second)
		}
		cmd.SetErr(&statusWriter{to: &screen})
		work()
		cmd.SetErr(escapingWriter{&pipe})
		work()
		const erase, warning = "\r         \r", "warning: \\u001b[2J\n"
		if screen.String() != "Slow (1s)"+erase+warning+"Slow (2s)"+erase || pipe.String() != warning {
			t.Errorf("a terminal got %q, and a pipe %q", &screen, &pipe)
		}
	})
}
