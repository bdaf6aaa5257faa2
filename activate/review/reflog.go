package review

import (
	"fmt"
	"os"
	"strconv"
	"strings"
	"time"

	"agy-auto/internal/git"
	"agy-auto/internal/text"
)

// historySince tells from the reflog what git has done since a moment that undo does not take back.
func historySince(project string, since time.Time) string {
	r, err := git.Find(git.Disk{}, project)
	if err != nil || r.Dir == "" {
		return ""
	}
	info, err := os.Stat(r.Dir + "/logs/HEAD")
	if err != nil {
		return "any commits made since"
	} else if info.ModTime().Before(since) {
		return ""
	}
	log, _ := text.ReadFile(r.Dir + "/logs/HEAD") // One that cannot be read tells nothing.
	commits, firstBranch, lastBranch := 0, "", ""
	for line := range strings.Lines(string(log)) {
		about, message, _ := strings.Cut(strings.TrimSpace(line), "\t")
		fields := strings.Fields(about) // two ids, a name, an address, the time and its zone
		if len(fields) < 4 {
			continue
		}
		if at, _ := strconv.ParseInt(fields[len(fields)-2], 10, 64); at < since.Unix() {
			continue
		}
		var from, to string
		if n, _ := fmt.Sscanf(message, "checkout: moving from %s to %s", &from, &to); n == 2 {
			if lastBranch = to; firstBranch == "" {
				firstBranch = from
			}
		} else if fields[0] != fields[1] && !strings.HasPrefix(message, "reset:") && !strings.HasPrefix(message, "clone:") {
			commits++
		}
	}
	var parts []string
	if commits > 0 {
		parts = append(parts, count(commits, "commit")+" made since")
	}
	if firstBranch != lastBranch {
		parts = append(parts, "the switch from "+firstBranch+" to "+lastBranch)
	}
	return strings.Join(parts, ", and ")
}
