package hook

import (
	"bytes"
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
	var out bytes.Buffer
	out.WriteString(`{"decision":"` + string(r.Decision) + `"`)
	if r.Reason != "" {
		out.WriteString(`,"reason":`)
		writeString(&out, r.Reason)
	}
	if r.CommandLine != "" {
		out.WriteString(`,"overwrite":{"CommandLine":`)
		writeString(&out, r.CommandLine)
		out.WriteString(`,"BypassSandbox":true}`)
	}
	out.WriteString("}\n")
	_, err := out.WriteTo(w)
	return err
}

// writeString encodes one string: reflecting on a struct would cost more than the verdict.
func writeString(out *bytes.Buffer, s string) {
	encoder := json.NewEncoder(out)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(s) // a string always encodes
	out.Truncate(out.Len() - len("\n"))
}
