package managed

import "testing"

func TestDigestFollowsWhatIsEnforced(t *testing.T) {
	const text = "[hard_deny]\ncommands = ['a', 'b']\n[managed]\nlock = ['mode']\n"
	for other, same := range map[string]bool{
		"# why\r\nhard_deny.commands = [\r\n \"a\", # one\r\n 'b',\r\n]\r\nmanaged = {lock = ['mode'], builds = ['1']}": true,
		text + "builds = ['1']":   true,
		text + "unlock = ['git']": false,
		"[hard_deny]\ncommands = ['a b']\n[managed]\nlock = ['mode']\n":      false,
		"[hard_deny]\ncommands = ['a', 'b']\n[managed]\nunlock = ['mode']\n": false,
	} {
		if (Digest([]byte(other)) == Digest([]byte(text))) != same {
			t.Errorf("%q: want same = %v", other, same)
		}
	}
	if Digest([]byte("p = [{a = 1, b = 2}, {c = 3}]")) == Digest([]byte("p = [{a = 1}, {b = 2, c = 3}]")) {
		t.Error("the bounds of the tables in a list are lost")
	}
}

func FuzzDigest(f *testing.F) {
	f.Add([]byte("[[a.b]]\nc = [{d = 1}, 'e']\n[managed]\nbuilds = []"))
	f.Fuzz(func(t *testing.T, data []byte) {
		if Digest(data) != Digest(append([]byte("# a comment\n\n"), data...)) {
			t.Error("a comment has changed the digest")
		}
	})
}
