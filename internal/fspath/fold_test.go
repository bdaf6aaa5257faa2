package fspath

import (
	"testing"
	"unicode"

	"golang.org/x/text/cases"
	"golang.org/x/text/unicode/norm"
)

func TestFold(t *testing.T) {
	for name, want := range map[string]string{
		"AGENTS.md": "agents.md", ".agent\u017f": ".agents", "work\ufb02ows": "workflows", ".\u1e9eh": ".ssh", ".\u212aube": ".kube",
		"CAFE\u0301": "caf\u00e9", "caf\u00c9": "caf\u00e9", "A\xff/B": "a\ufffd/b", "\uff0f": "\uff0f",
	} {
		if got := Fold(name); got != want {
			t.Errorf("Fold(%q) = %q, want %q", name, got, want)
		}
	}
}

func TestFoldIsUnicodesCaselessMatch(t *testing.T) {
	reference := func(s string) string { return norm.NFC.String(cases.Fold().String(norm.NFD.String(s))) }
	for r := range rune(0x20000) { // no later plane has letter case
		name := string(r)
		got, want := Fold(name), reference(name)
		// Either of a Cherokee letter's cases may stand for both.
		if got != want && (!unicode.Is(unicode.Cherokee, r) || got != Fold(want)) {
			t.Errorf("Fold(%+q) = %+q, want %+q", name, got, want)
		}
	}
}
