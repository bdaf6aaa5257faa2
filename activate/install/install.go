package install

import (
	"fmt"
	"path/filepath"
	"slices"

	"agy-auto/internal/agy"
)

// keptGenerations bounds the store, and how far rollback can go.
const keptGenerations = 5

// Options say how to install.
type Options struct {
	Placement
	AgyVersion agy.Version
	// DropAlwaysProceed takes that mode out of agy's settings.
	DropAlwaysProceed bool
	// Confirm, if set, runs when all is in place. Its error undoes the install.
	Confirm func() error
}

// Install plans to activate a build, if its report covers it.
func (s Store) Install(b Build, opts Options) (*Plan, error) {
	t, err := s.test(b)
	if err != nil {
		return nil, err
	}
	if err := coversHost(t.report, opts.AgyVersion); err != nil {
		return nil, err
	}
	ledger, err := s.Ledger()
	if err != nil {
		return nil, err
	}
	first, knownDirs := ledger.Format == 0 && s.activeNumber() == 0, len(ledger.Dirs)
	// The plugin is used only where doctor can confirm that agy loaded it.
	opts.Global = opts.Global || !opts.AgyVersion.ListsPluginHooks()
	ledger.Format, ledger.Placement = format, opts.Placement
	ledger.Command, ledger.AgyVersion = hookCommand(s.current(), opts.AgyVersion), opts.AgyVersion.String()
	ledger.enterDirs(s.path())
	ledger.enterDirs(s.Home.CacheDir())

	p := s.newPlan()
	p.explain(t, opts)
	policyEdits := p.policyEdits(t)
	edits := slices.Concat(p.shims(t), p.plugin(t))
	for _, place := range s.Places(opts.Placement, t.policy) {
		edits = append(edits, p.register(place, ledger.Command))
	}
	edits = append(edits, p.settingsEdits(opts)...)

	number := p.stage(t, opts.AgyVersion, len(policyEdits) > 0)
	for _, e := range slices.Concat(policyEdits, edits) {
		p.enter(&ledger, e)
	}
	p.put("", s.ledgerFile(), ledger.node())
	p.make(policyEdits)
	p.activate(fmt.Sprintf("activate build %s as `%s`", Short(t.record.Gate), ledger.Command), number)
	p.put("", s.spare(), node{data: t.Gate, mode: programMode})
	p.make(edits)
	p.retire(ledger, edits)
	if opts.Confirm != nil && !p.Empty() {
		p.add("", opts.Confirm)
	}
	if number != p.active {
		p.add("", func() error {
			p.abandon = nil // the new build is confirmed, and what pruning removes cannot come back
			return s.prune()
		})
	}
	p.abandon = func() error {
		if first {
			return s.clear(ledger.Dirs)
		}
		removeEmpty(ledger.Dirs[knownDirs:])
		return nil
	}
	return p.done()
}

func (p *Plan) make(edits []edit) {
	for _, e := range edits {
		p.replace(e.summary, e.path, e.found, e.want)
	}
}

func (p *Plan) activate(summary string, number int) {
	p.put(summary, p.store.current(), generationLink(number))
}

// stage plans to put the build in the store and to try it there, and returns its generation.
func (p *Plan) stage(t tested, version agy.Version, replacesPolicy bool) int {
	s := p.store
	files := map[string]node{}
	for _, program := range []struct {
		name, sha string
		data      []byte
	}{{gateName, t.record.Gate, t.Gate}, {conformName, t.record.Conform, t.Conform}} {
		if program.data != nil {
			path := s.path("builds", program.sha, program.name)
			p.put("store "+path, path, node{data: program.data, mode: programMode})
			files[program.name] = node{link: filepath.Join("../../builds", program.sha, program.name)}
		}
	}
	if active, err := s.Active(); err == nil && active.Record == t.record && !replacesPolicy {
		for name, link := range files {
			p.put("repair "+active.Dir, filepath.Join(active.Dir, name), link)
		}
		return active.Number
	}

	number := p.active + 1
	if pending, err := s.generation(number); err == nil && pending.Record == t.record && pending.replacedPolicy && !replacesPolicy {
		return number // an install was killed between writing the policy and switching
	}
	files[recordName] = node{data: encode(storedRecord{t.record, replacesPolicy}), mode: fileMode}
	files[reportName] = node{data: t.Report, mode: fileMode}
	files[policyName] = node{data: t.policyText, mode: privateMode}
	if replacesPolicy {
		files[replacedName] = p.read(followLinks(s.Home.PolicyFile()))
	}
	p.add("", func() error {
		p.undo = append(p.undo, func() error { return s.dropGenerations(number) })
		return s.writeGeneration(number, files)
	})
	p.add("", func() error {
		if err := rehearse(hookCommand(s.generationDir(number), version), t.policyText); err != nil {
			return fmt.Errorf("the build does not work here, so it was not activated: %w", err)
		}
		return nil
	})
	return number
}

// retire plans to give back the files that an earlier install used and this one
// does not. It comes last, when their successors are in place.
func (p *Plan) retire(ledger Ledger, edits []edit) {
	before := ledger.node()
	ledger.Files = slices.DeleteFunc(slices.Clone(ledger.Files), func(known entry) bool {
		wanted := slices.ContainsFunc(edits, func(e edit) bool { return e.path == known.file() })
		if wanted || known.Role == settingsFile || known.Role == policyFile {
			return false
		}
		p.giveBack(known)
		return true
	})
	p.replace("", p.store.ledgerFile(), before, ledger.node())
}

func (p *Plan) policyEdits(t tested) []edit {
	path := followLinks(p.store.Home.PolicyFile())
	found := p.read(path)
	if digest(found.data) == digest(t.policyText) {
		return nil
	}
	summary := "write the tested policy to " + path
	if found.exists() {
		summary += " (rollback and uninstall put yours back)"
	}
	return []edit{{summary, path, policyFile, found, found.holding(t.policyText)}}
}

func (p *Plan) settingsEdits(opts Options) []edit {
	if !opts.DropAlwaysProceed {
		return nil
	}
	always, err := p.store.AlwaysProceed()
	if p.fail(err); !always {
		return nil
	}
	file := p.store.Home.SettingsFile()
	return []edit{p.editMember("take always-proceed out of "+file, file, settingsFile, func(doc *document) { doc.remove(permissionKey) })}
}

func (p *Plan) explain(t tested, opts Options) {
	if t.record.DecisionsOnly {
		p.notef("The report checked decisions only: no call was executed, so it does not show that the jail holds.")
	}
	if coverage := t.report.Coverage(); coverage != "" {
		p.notef("What the report covers: %s.", coverage)
	}
	if failed := excused(t.report); failed != "" {
		p.notef("With this policy these scenarios fail, and --expect excused them: %s.", failed)
	}
	if t.untestedPolicy {
		p.notef("Your own policy stays. The bundle's report does not cover it, but it cannot loosen the managed one.")
	}
	if t.Conform == nil {
		p.notef("No %s lies beside this build, so the plugin gets no MCP server and /%s:conform will not work.", conformName, Name)
	}
	always, _ := p.store.AlwaysProceed() // doctor reports settings that cannot be read
	switch {
	case !opts.AgyVersion.HonoursAutoApprove():
		p.notef("agy %s cannot take a grant from a hook, so it still asks about what the gate allows. "+
			"For unattended work, upgrade to 1.4.8 or later and install again; or set toolPermission to always-proceed yourself "+
			"and start agy only through `agy-auto run`, since that mode runs everything when the hook is missing.", opts.AgyVersion)
	case always && !opts.DropAlwaysProceed:
		p.notef("agy is in always-proceed, which runs everything if the hook goes missing. The gate no longer needs that mode: --drop-always-proceed takes it out.")
	}
}
