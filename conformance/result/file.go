package result

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"strings"
)

// Load reads a saved report.
func Load(path string) (*Report, error) {
	data, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	return Parse(path, data)
}

// Parse reads a report from memory; path names it in errors.
func Parse(path string, data []byte) (*Report, error) {
	var r Report
	err := json.Unmarshal(bytes.TrimPrefix(data, []byte("\ufeff")), &r)
	switch {
	case r.Format > Format:
		return nil, fmt.Errorf("%s: report format %d is newer than this release reads (%d)", path, r.Format, Format)
	case err != nil:
		return nil, fmt.Errorf("%s: not a report of agy-conform: %w", path, err)
	case r.Format < 1:
		return nil, fmt.Errorf("%s: not a report of agy-conform: it has no format version", path)
	}
	for i := range r.Results {
		r.Results[i].upgrade()
	}
	return &r, nil
}

// upgrade makes a pass of the limit as which earlier releases stored a stricter policy.
func (r *Result) upgrade() {
	cause, stricter := strings.CutPrefix(r.Message, "your policy is stricter than the scenario expects: ")
	if r.Status != Limit || !stricter {
		return
	}
	var step Step
	if n := len(r.Steps); n > 0 {
		step, r.Steps = r.Steps[n-1], r.Steps[:n-1]
	}
	step.Status, step.PolicyLine = Stricter, cause
	r.Status, r.Line, r.Message, r.Departures = Pass, 0, "", []Step{step}
}

// Write writes the report as JSON.
func (r *Report) Write(w io.Writer) error {
	saved := *r
	saved.Format, saved.Complete = Format, len(r.Gaps()) == 0
	enc := json.NewEncoder(w)
	enc.SetIndent("", "  ")
	return enc.Encode(&saved)
}

// Save writes the report to a file.
func (r *Report) Save(path string) error {
	var buf bytes.Buffer
	if err := r.Write(&buf); err != nil {
		return err
	}
	return os.WriteFile(path, buf.Bytes(), 0o644)
}
