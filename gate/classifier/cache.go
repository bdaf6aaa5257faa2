package classifier

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"agy-auto/gate/policy"
	"agy-auto/internal/endpoint"
	"agy-auto/internal/state"
)

// Cache remembers a model's answers, and nothing of the call but a hash. The
// zero Cache remembers nothing. A cache that fails only costs another request.
type Cache struct {
	// Dir is the gate's state directory.
	Dir string
	// TTL is for answers. What is known of a server is kept without one.
	TTL time.Duration
}

const cacheVersion = 1

type cacheEntry struct {
	Version     int       `json:"version"`
	Confidences []float64 `json:"confidences"`
}

// cacheKey takes the query before redaction, which makes different calls look alike.
func cacheKey(settings policy.Classifier, q Query) string {
	return state.Key(fmt.Sprint(preamble()), fmt.Sprintf("%#v", settings), fmt.Sprintf("%#v", q), state.Contents(q.Scripts))
}

func (c Cache) off() bool { return c.Dir == "" || c.TTL <= 0 }

func (c Cache) path(key string) string { return filepath.Join(c.Dir, "verdicts", key) }

func (c Cache) get(key string, answers int) ([]float64, bool) {
	if c.off() {
		return nil, false
	}
	var entry cacheEntry
	ok := json.Unmarshal(readFresh(c.path(key), c.TTL), &entry) == nil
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

// refusalTTL is short because a server may be upgraded, or have refused for a passing reason.
const refusalTTL = time.Hour

func (c Cache) serversDir() string { return filepath.Join(c.Dir, "servers") }

func (c Cache) serverPath(e endpoint.Endpoint) string {
	return filepath.Join(c.serversDir(), state.Key(e.URL.String(), e.Model))
}

// refusedFields are the optional fields that the server lately refused for this model.
func (c Cache) refusedFields(e endpoint.Endpoint) []string {
	if c.Dir == "" {
		return nil
	}
	return strings.Fields(string(readFresh(c.serverPath(e), refusalTTL)))
}

func (c Cache) putRefusedFields(e endpoint.Endpoint, fields []string) {
	if c.Dir != "" && os.MkdirAll(c.serversDir(), 0o700) == nil {
		_ = os.WriteFile(c.serverPath(e), []byte(strings.Join(fields, " ")), 0o600)
	}
}

func (c Cache) loaderLock(e endpoint.Endpoint) string { return c.serverPath(e) + ".lock" }

// readFresh returns nothing of a file that is missing or older than ttl.
func readFresh(path string, ttl time.Duration) []byte {
	if info, err := os.Stat(path); err != nil || time.Since(info.ModTime()).Abs() >= ttl {
		return nil
	}
	data, _ := os.ReadFile(path)
	return data
}
