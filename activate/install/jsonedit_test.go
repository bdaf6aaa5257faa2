package install

import (
	"bytes"
	"encoding/json"
	"strings"
	"testing"
)

func FuzzRegisterThenRestore(f *testing.F) {
	for _, seed := range []string{
		"", " \n", "{}", "{ }", othersHooks, "\ufeff{\"a\": 1}\r\n", `{"agy-auto":{"old":1},"z":12345678901234567890}`,
		`{"a":1 , "agy-auto":1, "agy\u002dauto":2 }`, "[]", "{,}", "{\"a\":1,}", "{} // note", "\xff\xfe{\x00",
	} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		before := node{data: append([]byte{}, data...), mode: 0o600}
		doc, err := before.document()
		if err != nil {
			return
		}
		doc.set(Name, registration("gate"))
		var was, is map[string]json.RawMessage
		_ = json.Unmarshal(bytes.TrimPrefix(data, []byte("\ufeff")), &was) // a blank file has no members
		if err := json.Unmarshal(doc.bytes(), &is); err != nil || !bytes.Contains(is[Name], []byte(`"gate"`)) {
			t.Fatalf("registered as %q: %v", doc.bytes(), err)
		}
		for key, value := range was {
			if key != Name && !bytes.Equal(is[key], value) {
				t.Fatalf("%q went from %s to %s", key, value, is[key])
			}
		}
		if after, err := restoreMember(sharedHooks, before.holding(doc.bytes()), before); err != nil || !after.equal(before) {
			t.Fatalf("restored as %q: %v", after.data, err)
		}
	})
}

func TestSetFollowsTheFilesStyle(t *testing.T) {
	doc := must(parseDocument([]byte("{\r\n\t\"a\" : [ 1 ]\r\n}\r\n")))
	doc.set("b", []byte(`{"c":true}`))
	if got, want := string(doc.bytes()), "{\r\n\t\"a\" : [ 1 ],\r\n\t\"b\": {\r\n\t\t\"c\": true\r\n\t}\r\n}\r\n"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestUTF16IsNamed(t *testing.T) {
	for _, text := range []string{"\xff\xfe{\x00}\x00", "\x00{\x00}"} {
		if _, err := parseDocument([]byte(text)); err == nil || !strings.Contains(err.Error(), "UTF-16") {
			t.Errorf("%q: got %v", text, err)
		}
	}
}

func TestRestoreKeepsLaterEdits(t *testing.T) {
	file := func(text string) node { return node{data: []byte(text), mode: fileMode} }
	for _, c := range []struct {
		role              role
		before, now, want string
	}{
		{sharedHooks, `{"a":1}`, `{"a":1,"agy-auto":{},"b":2}`, `{"a":1,"b":2}`},
		{sharedHooks, `{"agy-auto":"theirs"}`, `{"agy-auto":{},"b":2}`, "{\"b\":2,\n  \"agy-auto\": \"theirs\"}"},
		{settingsFile, `{"toolPermission":"always-proceed"}`, `{"toolPermission":"strict"}`, `{"toolPermission":"strict"}`},
	} {
		if got := must(restoreMember(c.role, file(c.now), file(c.before))); string(got.data) != c.want {
			t.Errorf("%s became %q, want %q", c.now, got.data, c.want)
		}
	}
}
