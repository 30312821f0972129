package cli

import "testing"

func TestEscapeLeavesNothingThatSteersATerminal(t *testing.T) {
	for text, want := range map[string]string{
		"Grüße\t日本\r\n\ufffd\n":   "Grüße\t日本\r\n\ufffd\n",
		"\x1b]52;c;aGk=\a":        `\u001b]52;c;aGk=\u0007`,
		"safe\rhidden\b\x7f":      `safe\u000dhidden\u0008\u007f`,
		"\u009b2J \x9b2J":         `\u009b2J \x9b2J`,
		"\u202egnp.exe\u2066\x00": `\u202egnp.exe\u2066\u0000`,
	} {
		if got := escape(text); got != want {
			t.Errorf("escape(%q) = %q, want %q", text, got, want)
		}
	}
}
