package git

import (
	"slices"
	"testing"
)

func TestAnIndexIsComparedByEntry(t *testing.T) {
	before := ParseIndex("100644 aa 0\ta\x00100644 b1 1\tb c\x00100644 b2 2\tb c\x00100644 dd 0\td\te\x00")
	after := ParseIndex("100755 aa 0\ta\x00100644 b2 2\tb c\x00100644 cc 0\tc\x00100644 dd 0\td\te\x00")
	for _, c := range []struct{ got, want Index }{
		{after.Without(before), Index{{"100755", "aa", "a", 0}, {"100644", "cc", "c", 0}}},
		{before.Without(after), Index{{"100644", "aa", "a", 0}, {"100644", "b1", "b c", 1}}},
		{before.At("b c"), Index{{"100644", "b1", "b c", 1}, {"100644", "b2", "b c", 2}}},
		{before.At("d\te"), Index{{"100644", "dd", "d\te", 0}}},
		{before.At("b"), nil},
	} {
		if !slices.Equal(c.got, c.want) {
			t.Errorf("got %v, want %v", c.got, c.want)
		}
	}
}
