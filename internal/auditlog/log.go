package auditlog

import (
	"cmp"
	"encoding/json"
	"fmt"
	"os"
	"path"
	"strings"
	"syscall"

	"agy-auto/internal/journal"
	"agy-auto/internal/redact"
)

// Bounds on one entry. With them, a line stays under maxLine.
const (
	maxCall    = 16 << 10
	maxArgs    = 8 * maxCall
	maxSubject = 500
	maxOpening = 2 << 10
	// MaxItems is the most effects, stops or paths worth putting in an entry.
	MaxItems = 100
)

// Log is the record of every call, in [audit] dir.
type Log struct{ file journal.Journal[Entry] }

// In returns the log in dir.
func In(dir string, maxMB int) Log {
	return Log{journal.Journal[Entry]{File: dir + "/audit.jsonl", MaxBytes: int64(maxMB) << 20}}
}

// Append adds an entry, without its secrets.
func (l Log) Append(e Entry) error {
	if err := checkOwner(path.Dir(l.file.File)); err != nil {
		return err
	}
	return l.file.Append(e.sanitised())
}

// checkOwner refuses a folder that another user has made where anyone may, as in a team's /var/log/agy-auto.
// They could read or replace the log.
func checkOwner(dir string) error {
	var own, parent syscall.Stat_t
	anothers := syscall.Lstat(dir, &own) == nil && own.Uid != 0 && int(own.Uid) != os.Geteuid()
	if anothers && syscall.Stat(path.Dir(dir), &parent) == nil && parent.Mode&0o002 != 0 {
		return fmt.Errorf("%s belongs to another user, with id %d; an administrator must remove it", dir, own.Uid)
	}
	return nil
}

// Open returns a reader of the entries, oldest first. It holds up no writer.
func (l Log) Open() (*Reader, func(), error) {
	files, done, err := l.file.Open()
	return NewReader(files), done, err
}

func (e Entry) sanitised() Entry {
	e.Version = Version
	e.Tool, e.Conversation = Word(e.Tool), Word(e.Conversation)
	e.Call, e.Reason, e.Project = redact.Cut(e.Call, maxCall), redact.Cut(e.Reason, maxCall), redact.Cut(e.Project, maxCall)
	e.Dir = e.keep(e.Dir)
	if e.Args != nil {
		args, masked := MaskArgs(e.Args)
		if masked {
			e.Altered = cmp.Or(e.Altered, Redacted)
		}
		e.Args = MapArgs(args, func(_, value string) string { return e.keep(value) })
		if data, err := json.Marshal(e.Args); err != nil || len(data) > maxArgs {
			e.Args, e.Altered = nil, Cut
		}
	}
	e.Effects, e.OtherProjects, e.Decision = cutEach(e.Effects), cutEach(e.OtherProjects), e.Redacted()
	stops := e.Stops[:min(len(e.Stops), MaxItems)]
	e.Stops = nil
	for _, s := range stops {
		if s.Subject = redact.Cut(s.Subject, maxSubject); redact.Cut(s.Opens.Value, maxOpening) != s.Opens.Value {
			s.Opens = Opening{} // What is left of it would open nothing, or something else.
		}
		e.Stops = append(e.Stops, s)
	}
	return e
}

// keep returns what the log may hold of a part of the call, and notes if that is not all of it.
func (e *Entry) keep(text string) string {
	kept := redact.Cut(text, maxCall)
	if len(text) > maxCall {
		e.Altered = Cut
	} else if kept != text {
		e.Altered = cmp.Or(e.Altered, Redacted)
	}
	return kept
}

// Redacted returns the decision with no secret in its paths, and no more of them than an entry holds.
func (d Decision) Redacted() Decision {
	if d.Jail != nil {
		jail := *d.Jail
		jail.Read, jail.Write = cutEach(jail.Read), cutEach(jail.Write)
		d.Jail = &jail
	}
	return d
}

func cutEach(texts []string) (cut []string) {
	for _, text := range texts[:min(len(texts), MaxItems)] {
		cut = append(cut, redact.Cut(text, maxSubject))
	}
	return cut
}

// Word is a name as one short word, or "-" for none.
func Word(name string) string {
	return cmp.Or(strings.ReplaceAll(redact.Brief(name, 100), " ", "_"), "-")
}

// MaskArgs copies a call's arguments without the values that a name marks as secret, whatever their type or depth.
// The name may also stand beside the value, as in {"name": "DB_PASSWORD", "value": "x"}.
func MaskArgs(args map[string]any) (_ map[string]any, masked bool) {
	var mask func(value any, secret bool) any
	mask = func(value any, secret bool) any {
		switch v := value.(type) {
		case map[string]any:
			copied := make(map[string]any, len(v))
			lower, _ := v["name"].(string)
			upper, _ := v["Name"].(string)
			for name, inner := range v {
				meaning := name
				if _, isList := inner.([]any); isList {
					meaning = strings.TrimSuffix(name, "s")
				}
				labelled := strings.EqualFold(name, "value") && redact.SecretName(cmp.Or(lower, upper))
				copied[name] = mask(inner, secret || labelled || redact.SecretName(meaning))
			}
			return copied
		case []any:
			copied := make([]any, len(v))
			for i, item := range v {
				copied[i] = mask(item, secret)
			}
			return copied
		case nil, bool:
			return value
		}
		if secret && value != "" {
			value, masked = redact.Mask, true
		}
		return value
	}
	copied, _ := mask(args, false).(map[string]any)
	return copied, masked
}

// MapArgs copies a call's arguments with each string in them changed, however deep. change gets the nearest name.
func MapArgs(args map[string]any, change func(name, value string) string) map[string]any {
	changed := make(map[string]any, len(args))
	for name, value := range args {
		changed[name] = mapValue(name, value, change)
	}
	return changed
}

func mapValue(name string, value any, change func(name, value string) string) any {
	switch v := value.(type) {
	case string:
		return change(name, v)
	case map[string]any:
		return MapArgs(v, change)
	case []any:
		changed := make([]any, len(v))
		for i, item := range v {
			changed[i] = mapValue(name, item, change)
		}
		return changed
	}
	return value
}
