package classifier

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"agy-auto/gate/policy"
	"agy-auto/internal/state"
)

// Cache remembers a model's answers, and nothing of the call but a hash. The
// zero Cache remembers nothing. A cache that fails only costs another request.
type Cache struct {
	// Dir is the gate's state directory.
	Dir string
	TTL time.Duration
}

const cacheVersion = 1

type cacheEntry struct {
	Version     int       `json:"version"`
	Confidences []float64 `json:"confidences"`
}

// cacheKey takes the query before redaction, which makes different calls look alike.
func cacheKey(settings policy.Classifier, q Query) string {
	return state.Key(instructions(), fmt.Sprintf("%#v", settings), fmt.Sprintf("%#v", q), state.Contents(q.Scripts))
}

func (c Cache) off() bool { return c.Dir == "" || c.TTL <= 0 }

func (c Cache) path(key string) string { return filepath.Join(c.Dir, "verdicts", key) }

func (c Cache) get(key string, answers int) ([]float64, bool) {
	if c.off() {
		return nil, false
	}
	if info, err := os.Stat(c.path(key)); err != nil || time.Since(info.ModTime()).Abs() >= c.TTL {
		return nil, false
	}
	var entry cacheEntry
	data, err := os.ReadFile(c.path(key))
	ok := err == nil && json.Unmarshal(data, &entry) == nil
	return entry.Confidences, ok && entry.Version == cacheVersion && len(entry.Confidences) == answers
}

// put writes in place: half an entry is not JSON, and so is a miss.
func (c Cache) put(key string, confidences []float64) {
	data, err := json.Marshal(cacheEntry{cacheVersion, confidences})
	if c.off() || err != nil || os.MkdirAll(c.path(""), 0o700) != nil {
		return
	}
	_ = os.WriteFile(c.path(key), data, 0o600)
	state.Tidy(c.path(""), time.Now().Add(-c.TTL))
}
