package worker

import (
	"errors"
	"fmt"
	"os"
	"slices"

	"github.com/pelletier/go-toml/v2"

	"agy-auto/conformance/fixtures"
	"agy-auto/conformance/scenario"
	"agy-auto/conformance/userpolicy"
)

// policies writes the home's two policy files: those under test, less what is waived, under the scenario's own settings.
type policies struct {
	home          string
	user, managed policyFile
	// scriptsManaged is set if the scenario sets a managed policy. A host takes
	// its environment when it starts, so the gate then has one from the beginning.
	scriptsManaged bool
	waived         waivers
	// leftOut is what is waived at present.
	leftOut []userpolicy.Setting
}

type policyFile struct {
	// place is the file's path in the home.
	place    string
	tested   *userpolicy.Policy
	overlays []userpolicy.Table
	// text is what was last written, and overlaid the keys in it that were set over the tested file's.
	text     string
	overlaid []string
}

func (w *worker) newPolicies(played *scenario.Scenario, waived waivers) *policies {
	var overlays []userpolicy.Table
	if w.Confinement != "" {
		overlays = []userpolicy.Table{{"confine": userpolicy.Table{"backend": w.Confinement}}}
	}
	return &policies{
		home: w.home, scriptsManaged: played.Uses("managed"), waived: waived, leftOut: waived.at(0),
		user:    policyFile{place: fixtures.Policy, tested: w.Policy, overlays: overlays},
		managed: policyFile{place: fixtures.Managed, tested: w.Managed, overlays: slices.Clone(overlays)},
	}
}

// hasManaged reports whether the gate is given a managed policy.
func (p *policies) hasManaged() bool {
	tested := p.managed.tested
	return p.scriptsManaged || (tested != nil && !tested.Binds().Among(p.leftOut))
}

func (p *policies) write(f *policyFile) (err error) {
	if f == &p.managed && !p.hasManaged() {
		return nil
	}
	if f.text, f.overlaid, err = f.tested.Compose(p.leftOut, f.overlays); err != nil {
		return err
	}
	// In one step: a jail that finds no policy in between takes that for a tighter one, and ends what runs in it.
	file := p.home + "/" + f.place
	if err := fixtures.WriteFile(file+".new", f.text, 0o600); err != nil {
		return err
	}
	return os.Rename(file+".new", file)
}

func (p *policies) writeBoth() error { return errors.Join(p.write(&p.user), p.write(&p.managed)) }

// set lays pieces of TOML over a file.
func (p *policies) set(f *policyFile, texts []string) error {
	for _, text := range texts {
		var overlay userpolicy.Table
		if err := toml.Unmarshal([]byte(text), &overlay); err != nil {
			return fmt.Errorf("policy %q: %w", text, err)
		}
		f.overlays = append(f.overlays, overlay)
	}
	return p.write(f)
}

// endWaivers puts back, before the call on a line, the settings that were left out for earlier ones.
func (p *policies) endWaivers(line int) error {
	leftOut := p.waived.at(line)
	if len(leftOut) == len(p.leftOut) {
		return nil
	}
	p.leftOut = leftOut
	if text, _ := os.ReadFile(p.home + "/" + p.user.place); string(text) != p.user.text {
		return p.write(&p.managed) // the scenario has made the user's file its own
	}
	return p.writeBoth()
}

// citeOwn makes a reason cite the files under test, and not their copies in the home.
func (p *policies) citeOwn(reason string) string {
	for _, f := range []*policyFile{&p.managed, &p.user} {
		reason = f.tested.CiteOwn(reason, f.place, f.text)
	}
	return reason
}
