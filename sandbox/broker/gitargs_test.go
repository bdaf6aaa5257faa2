package broker

import (
	"strings"
	"testing"
)

func TestOnlyAPlainLogListsSubjects(t *testing.T) {
	for line, want := range map[string]bool{
		"log --oneline": true, "log --oneline -5": true, "log --oneline -n 5 main..HEAD -- src": true, "log --oneline -n5": true,
		"log --oneline --graph --decorate=full --all --max-count=20": true,

		"log": false, "log -5": false, "log -- --oneline": false, "show --oneline": false, "log --oneline -p": false,
		"log --oneline -U3": false, "log --oneline -5p": false, "log --oneline -L1,2:.env": false, "log --oneline -Skey": false,
		"log --oneline --notes": false, "log --oneline --format=%N": false, "log --oneline --stdin": false, "log --oneline -n -p": false,
	} {
		if got := gitArgs(strings.Fields(line)).listsSubjects(); got != want {
			t.Errorf("%s: got %t", line, got)
		}
	}
}
