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
	type overwrite struct {
		CommandLine   string
		BypassSandbox bool
	}
	encoder := json.NewEncoder(w)
	encoder.SetEscapeHTML(false)
	return encoder.Encode(struct {
		Decision  Decision  `json:"decision"`
		Reason    string    `json:"reason,omitempty"`
		Overwrite overwrite `json:"overwrite,omitzero"`
	}{r.Decision, r.Reason, overwrite{r.CommandLine, r.CommandLine != ""}})
}
