package hook

import (
	"encoding/json"
	"io"
)

// Decision is one of the three answers that mean the same in every permission
// mode. The others, such as "ask", run the call under always-proceed.
type Decision string

// The decisions.
const (
	Deny Decision = "deny"
	// Allow leaves the call to agy's own permissions.
	Allow Decision = "allow"
	// AutoApprove runs the call without a prompt, from agy 1.4.8.
	AutoApprove Decision = "auto_approve"
)

// Reply is the gate's answer.
type Reply struct {
	Decision Decision
	Reason   string
	// CommandLine, if set, replaces the call's own, and takes the call out of agy's sandbox, in which the jail cannot
	// start. No payload says whether that sandbox is on; when it is off, the argument changes nothing.
	CommandLine string
}

// Write sends the reply. It holds no other fields, because an unknown one can void it.
func (r Reply) Write(w io.Writer) error {
	fields := map[string]any{"decision": string(r.Decision)} // Learning a struct's fields would cost each call 2% of its time.
	if r.Reason != "" {
		fields["reason"] = r.Reason
	}
	if r.CommandLine != "" {
		fields["overwrite"] = map[string]any{"CommandLine": r.CommandLine, "BypassSandbox": true}
	}
	encoder := json.NewEncoder(w)
	encoder.SetEscapeHTML(false)
	return encoder.Encode(fields)
}
