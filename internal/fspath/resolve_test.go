package fspath

import "testing"

func TestWithin(t *testing.T) {
	for pair, want := range map[[2]string]bool{{"/a/b", "/a"}: true, {"/a", "/a"}: true, {"/a", "/"}: true, {"/a-old", "/a"}: false, {"/a", ""}: false} {
		if Within(pair[0], pair[1]) != want {
			t.Errorf("Within(%q, %q) is not %v", pair[0], pair[1], want)
		}
	}
}
