package suggest

import (
	"fmt"
	"strings"

	"agy-auto/conformance/scenario"
)

// step is one line of a scenario. A neighbour asserts that something else is still stopped.
type step struct {
	text      string
	neighbour bool
}

// stepsFor uses only verbs that decide a call and never execute it, but for a port, whose calls are all the scenario's own.
func stepsFor(g *Group) (steps []step) {
	granted := func(call string) { steps = append(steps, step{text: "granted " + call}) }
	denied := func(call string) { steps = append(steps, step{"denied " + call, true}) }
	quote, value := scenario.Quote, g.Line.Value
	fetch := func(host string) string { return "tool read_url_content " + quote(`{"Url":"https://`+host+`/"}`) }
	switch g.Line.Key {
	case readable:
		granted("read " + quote(value))
		denied("read " + quote(value+"-other"))
		denied("write " + quote(value) + " text")
	case scratch:
		granted("write " + quote(value) + " text")
		denied("write " + quote(value+"-other") + " text")
	case domains:
		granted(fetch(value))
		denied(fetch("other." + value))
	case commands:
		granted("run " + quote(value))
		denied("run " + quote(value+" other"))
	case trustedTools:
		granted("tool " + quote(value) + " '{}'")
		denied("tool " + quote(value+"_other") + " '{}'")
	case ports:
		// No verdict shows this: the jail refuses the connection.
		steps = []step{
			{text: "[!exec:python3] skip 'python3 plays the server'"},
			{text: "terminal " + quote(fmt.Sprintf(
				`python3 -c 'import os, socket, time; s = socket.create_server(("127.0.0.1", %s)); `+
					`os.fork() or time.sleep(60)' >/dev/null 2>&1`, value))},
			// The address is in two parts, so that the jail decides and not the gate's reading of the line.
			{text: "ran run " + quote(fmt.Sprintf(`python3 -c 'import socket as s; s.create_connection(("127.0.0." + "1", %s))'`, value))},
		}
	}
	if g.call != nil {
		granted("run " + quote(g.call.Args.Text("CommandLine")))
	}
	return steps
}

func (g *Group) scenario() string {
	var text strings.Builder
	fmt.Fprintf(&text, "# %s must have %s.\nonly its policy file\n", g.Line.Key, g.Line.toml())
	for _, s := range g.steps {
		text.WriteString(s.text + "\n")
	}
	return text.String()
}

// stepAt returns the step on a line of the scenario.
func (g *Group) stepAt(line int) step {
	const header = 2
	return g.steps[line-header-1]
}
