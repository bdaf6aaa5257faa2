package broker

import (
	"context"
	"fmt"
	"os"
	"path"
	"strings"
)

// committedText is what the last commit had at a path, while the repository's index had this stamp.
type committedText struct{ stamp, text string }

// CommittedText returns a file as its repository's last commit has it, or nothing.
func (b *Broker) CommittedText(file string) []byte {
	g, ok := b.parseGit(&call{dir: path.Dir(file), argv: []string{"git", "cat-file"}})
	if !ok || !g.openRepository() {
		return nil
	}
	index, err := os.Stat(g.indexFile()) // Every commit and checkout writes it.
	if err != nil {
		return nil
	}
	now := committedText{stamp: fmt.Sprint(index.ModTime().UnixNano(), index.Size())}
	if known, _ := b.plan.Lasting.Recall(file).(committedText); known.stamp == now.stamp {
		return []byte(known.text)
	}
	name := "HEAD:" + strings.TrimPrefix(file, g.repo.Tree+"/")
	if now.text, err = g.askDirectly(context.Background(), "cat-file", "blob", name); err != nil {
		now.text = ""
	}
	b.plan.Lasting.Remember(file, now)
	return []byte(now.text)
}
