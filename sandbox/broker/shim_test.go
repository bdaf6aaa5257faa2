package broker

import "testing"

func FuzzDecodeCall(f *testing.F) {
	f.Add("agy-shims\x00/p\x002\x00git\x00status\x00A=1")
	f.Add("a\x00/\x00-1\x00")
	f.Fuzz(func(t *testing.T, body string) {
		var c call
		if c.decode(body) && (len(c.argv) == 0 || c.dir[0] != '/') {
			t.Errorf("accepted %+v", c)
		}
	})
}
