package agy

import "testing"

func TestParseVersion(t *testing.T) {
	for text, want := range map[string]Version{
		"1.5.2": {1, 5, 2}, "Antigravity CLI 1.4.12\r\n": {1, 4, 12}, "v1.5": {1, 5, 0}, "1.10.0-rc1": {1, 10, 0},
		"": {}, "latest": {}, "1": {}, "1.2.3.4": {},
	} {
		if got, err := ParseVersion(text); got != want || (err != nil) != (want == Version{}) {
			t.Errorf("ParseVersion(%q) = %v, %v", text, got, err)
		}
	}
}

func TestCapabilitiesStartAtTheirVersion(t *testing.T) {
	if (Version{1, 1, 27}).HonoursOverwrite() || !(Version{1, 2, 6}).HonoursOverwrite() {
		t.Error("overwrite starts at 1.2.6")
	}
	if (Version{1, 4, 7}).HonoursAutoApprove() || !(Version{1, 10, 0}).HonoursAutoApprove() {
		t.Error("auto_approve starts at 1.4.8")
	}
}
