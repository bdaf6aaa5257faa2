package launch

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"os/exec"
	"strings"
)

// maxKept is how much of the end of each of agy's streams is searched for its denials.
const maxKept = 8 << 20

// softDenial is what agy prints when it ends a run rather than ask a question.
const softDenial = "no output produced"

// output finds agy's own denials. In print mode agy ends the run at the first
// call that it would have asked about, and still exits with 0.
type output struct {
	stdout, stderr tail
	// answer is where the response goes when JSON was asked for in the user's place.
	answer io.Writer
	whole  bytes.Buffer
}

// watch connects agy's streams. Only its JSON names what it denied, so a run in
// text is made in JSON, and finish prints the text.
func watch(cmd *exec.Cmd, line *commandLine, stdout, stderr io.Writer) *output {
	o := &output{}
	cmd.Stdout, cmd.Stderr = stdout, stderr
	format := line.value("output-format")
	if !line.has(printFlags...) && line.value("input-format") == "" {
		return o // a terminal must stay a terminal
	}
	cmd.Stdout, cmd.Stderr = io.MultiWriter(stdout, &o.stdout), io.MultiWriter(stderr, &o.stderr)
	if format == "" || format == "text" {
		if line.remove("output-format"); line.add("output-format", "json") {
			cmd.Stdout, o.answer = &o.whole, stdout
		}
	}
	return o
}

// finish returns the actions that agy denied.
func (o *output) finish() []string {
	text := o.stdout.data
	if o.answer != nil {
		text = o.whole.Bytes()
		var result struct{ Response string }
		if json.Unmarshal(text, &result) != nil {
			_, _ = o.answer.Write(text)
		} else if result.Response != "" {
			_, _ = fmt.Fprintln(o.answer, strings.TrimSuffix(result.Response, "\n"))
		}
	}
	denied := deniedActions(text)
	if len(denied) > 0 {
		return denied
	}
	for line := range strings.Lines(string(o.stderr.data)) {
		if strings.Contains(line, softDenial) {
			denied = append(denied, strings.TrimSpace(line))
		}
	}
	return denied
}

// deniedActions reads a JSON result, or the result events of a stream.
func deniedActions(text []byte) []string {
	type result struct {
		Denied []struct {
			Action string `json:"action"`
			Name   string `json:"display_name"`
		} `json:"denied_actions"`
	}
	var denied []string
	read := func(document []byte) bool {
		var event struct {
			result
			Result result `json:"result"`
		}
		if !bytes.Contains(document, []byte(`"denied_actions"`)) || json.Unmarshal(document, &event) != nil {
			return false
		}
		for _, action := range append(event.Denied, event.Result.Denied...) {
			denied = append(denied, fmt.Sprintf("%s (%s) needed a permission that nobody was there to give", action.Name, action.Action))
		}
		return true
	}
	if !read(text) {
		for line := range bytes.Lines(text) {
			read(line)
		}
	}
	return denied
}

// tail keeps at least the last maxKept bytes written to it.
type tail struct{ data []byte }

func (t *tail) Write(p []byte) (int, error) {
	if len(t.data) > 2*maxKept {
		t.data = append(t.data[:0], t.data[len(t.data)-maxKept:]...)
	}
	t.data = append(t.data, p...)
	return len(p), nil
}
