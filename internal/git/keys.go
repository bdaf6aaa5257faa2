package git

import "strings"

// Key names a setting, as section.name or section.subsection.name. Only a subsection has upper case in it.
type Key string

// NewKey returns the key that a user's spelling stands for.
func NewKey(spelling string) Key {
	first, last := strings.Index(spelling, ".")+1, strings.LastIndex(spelling, ".")+1
	return Key(strings.ToLower(spelling[:first]) + spelling[first:last] + strings.ToLower(spelling[last:]))
}

// Section is the part before the first dot.
func (k Key) Section() string {
	section, _, _ := strings.Cut(string(k), ".")
	return section
}

// Subsection is what lies between the first dot and the last, if they are two.
func (k Key) Subsection() (string, bool) {
	first, last := strings.Index(string(k), "."), strings.LastIndex(string(k), ".")
	if first == last {
		return "", false
	}
	return string(k[first+1 : last]), true
}

// Name is the part after the last dot.
func (k Key) Name() string { return string(k[strings.LastIndex(string(k), ".")+1:]) }

// Matches reports whether the key fits one of the space-separated patterns: a whole key,
// section.*.name for any subsection, section.* for all in a section, or *.name for that name in any.
func (k Key) Matches(patterns string) bool {
	for pattern := range strings.SplitSeq(patterns, " ") {
		start, end, hasStar := strings.Cut(pattern, "*")
		rest, starts := strings.CutPrefix(string(k), start)
		if string(k) == pattern || hasStar && starts && strings.HasSuffix(rest, end) {
			return true
		}
	}
	return false
}

// Trait is a set of things that a key can do. A key with none is not known to be harmless.
type Trait uint16

// The traits.
const (
	// Plain changes only how git presents or records things.
	Plain Trait = 1 << iota
	// Routine is written by git init, by a checkout or in a new user's first steps.
	Routine
	// Command holds a command that git runs.
	Command
	// Driver is a Command that git runs on a file's contents, and Hook one that it runs on an event.
	Driver
	Hook
	// Inspector is a Command that git may run just to look at working files.
	Inspector
	// Transport names a program or a file that git uses to reach a remote.
	Transport
	// Loader points git at hooks, at more configuration or at other files to work on.
	Loader
	// Include is a Loader of another configuration file.
	Include
	// Resource names a file or directory that git reads.
	Resource
	// Secret holds a credential, whatever its value looks like.
	Secret
	// Public holds a name, which may look like a token and is none.
	Public

	// RunsCode covers every key by which a configuration can make git run a program.
	RunsCode = Command | Loader
)

// keys is all that is known of git's configuration keys. A key has the traits of every row that it matches.
var keys = [...]struct {
	traits   Trait
	patterns string
}{
	{Plain, "user.* author.* committer.* color.* advice.* column.* status.* log.* i18n.* grep.* rerere.* pack.* " +
		"init.defaultbranch core.autocrlf core.eol core.safecrlf core.filemode core.ignorecase core.quotepath core.abbrev " +
		"core.whitespace core.longpaths core.commentchar core.precomposeunicode core.untrackedcache core.preloadindex " +
		"commit.gpgsign commit.verbose commit.cleanup tag.gpgsign tag.sort branch.sort branch.autosetupmerge " +
		"branch.*.description branch.*.rebase pull.rebase pull.ff push.autosetupremote push.followtags fetch.prune " +
		"merge.ff merge.conflictstyle rebase.autostash rebase.autosquash diff.algorithm diff.renames diff.renamelimit " +
		"diff.noprefix diff.mnemonicprefix diff.colormoved diff.context format.pretty gc.auto maintenance.auto " +
		"protocol.version http.postbuffer http.version"},
	{Routine, "core.repositoryformatversion core.filemode core.bare core.logallrefupdates core.ignorecase core.symlinks " +
		"core.precomposeunicode core.autocrlf extensions.objectformat extensions.refstorage user.name user.email " +
		"branch.*.remote branch.*.merge branch.*.rebase branch.*.vscode-merge-base lfs.repositoryformatversion " +
		"core.sparsecheckout core.sparsecheckoutcone index.sparse"},

	{Command, "alias.* pager.* core.pager core.editor sequence.editor difftool.*.cmd difftool.*.path mergetool.*.cmd " +
		"mergetool.*.path gpg.program gpg.*.program remote.*.uploadpack remote.*.receivepack uploadpack.packobjectshook " +
		"interactive.difffilter browser.*.cmd man.*.cmd trailer.*.cmd trailer.*.command tar.*.command sendemail.*"},
	{Command | Transport, "core.sshcommand core.gitproxy core.askpass core.alternaterefscommand credential.helper " +
		"credential.*.helper submodule.*.update gpg.*.defaultkeycommand"},
	{Transport, "lfs.*.path *.cookiefile *.sslcainfo *.sslcapath"},
	{Command | Inspector, "core.fsmonitor diff.external diff.*.command"},
	{Command | Inspector | Driver, "filter.*.clean filter.*.smudge filter.*.process merge.*.driver diff.*.textconv"},
	{Command | Hook, "hook.*.command"},

	{Loader, "core.worktree include.* includeif.* url.* protocol.allow protocol.*.allow safe.* remote.*.vcs"},
	{Loader | Include, "include.path includeif.*.path"},
	{Loader | Resource, "core.hookspath core.attributesfile init.templatedir"},
	{Resource, "core.excludesfile commit.template"},

	{Secret, "*.extraheader *.smtppass"},
	{Public, "user.signingkey init.defaultbranch branch.*.merge branch.*.vscode-merge-base remote.*.fetch remote.*.push " +
		"submodule.*.branch"},
}

// Is reports whether the key has any of the traits.
func (k Key) Is(traits Trait) bool {
	for _, row := range &keys {
		if row.traits&traits != 0 && k.Matches(row.patterns) {
			return true
		}
	}
	return false
}
