// Package programs knows what programs do with their arguments. The knowledge
// is a table; adding a program is adding an entry.
package programs

import "agy-auto/gate/effect"

// Word is one argument after the shell has expanded it.
type Word struct {
	// Text is the value, or how the word was typed when it is Unknown.
	Text string
	// Unknown marks a value that cannot be told in advance. Unless Prefix or
	// Beneath rules it out, it may be a flag or several words.
	Unknown bool
	// Prefix is the known start of an Unknown word, such as "--output=" or "https://example.com/".
	Prefix string
	// Beneath is set when an Unknown word is one or more paths under this resolved directory.
	Beneath string
	// Every goes with Beneath: the paths are all that the directory holds, not a selection.
	Every bool
	// Single marks an Unknown word that is exactly one argument, as a quoted one is.
	Single bool
	// Scratch marks an Unknown word that is a path made by mktemp, or one under it.
	// mktemp is a Run, so the path lies in the jail's private temporary directory.
	Scratch bool
	// Sample is text that a shell would read much as it would an Unknown word, so that code with such a word in it can still be read.
	Sample string
}

// Computed names the variable that stands in a Sample for text that the line works out as it runs.
const Computed = "AGY_AUTO_COMPUTED"

// Stream is what a command prints or is fed. It is worked out only when
// something consumes it. A nil Stream is unknown.
type Stream func() Word

// Access says how a program uses a path.
type Access struct {
	Kind   effect.Kind
	Extent effect.Extent
	// NoFollow acts on a link itself, as rm and mv do.
	NoFollow bool
	// FollowsLinks walks a tree through its links, as grep -R does.
	FollowsLinks bool
	// Folder makes a directory at the path, as mkdir and git clone do.
	Folder bool
	// Rights changes who may use the file, and leaves what it holds.
	Rights bool
}

// Command is a command that a program starts.
type Command struct {
	Argv []Word
	// Dir is where it starts; nil is the program's own directory.
	Dir *Word
	// Env is added to its environment.
	Env map[string]Word
	// Stdin is what it is fed.
	Stdin Stream
}

// Shell is the world of one program run. The shell analyser implements it.
type Shell interface {
	// Dir is the working directory, resolved, or Unknown.
	Dir() Word
	// AtRoot reports whether that is the top of one of the trees that the agent works in.
	AtRoot() bool
	// Getenv is an exported variable's value; set is false when it is certainly unset.
	Getenv(name string) (value Word, set bool)
	// Stdin is what the program is fed.
	Stdin() Stream
	// Piped reports whether standard input is certainly a pipe or a here-document.
	Piped() bool
	// Assigned reports whether the line itself set a variable.
	Assigned(name string) bool
	// SkipsCode reports whether it makes no difference what code the program starts, so that none need be looked for.
	SkipsCode() bool

	// Emit records an effect that is not on a path.
	Emit(effect.Effect)
	// Touch records an effect on a path, resolved or not, and notes writes and
	// deletes for the rest of the line.
	Touch(path Word, how Access)

	// Resolve returns the absolute path that a word names.
	Resolve(path Word, follow bool) (resolved string, ok bool)
	// Stat reports whether a word names something, and whether that is a directory. It follows links.
	Stat(path Word) (exists, isDir bool)
	// Contents is a small file's text at this point of the line, or Unknown. It records no effect.
	Contents(path Word) Word
	// Conceals reports whether what a Read or a UseRepository would learn must stay out of the effects, which the agent may see.
	Conceals(effect.Effect) bool
	// Symlinked notes that link is now a symbolic link holding target.
	Symlinked(link, target Word)
	// Copied notes that a link or a directory is now at to as well.
	Copied(from, to Word)
	// Wrote notes that a file now holds contents, and MadeDir that a directory exists.
	Wrote(path Word, contents Stream)
	MadeDir(path Word)
	// Replaced notes that anything beneath dir may now be something else, a link included.
	Replaced(dir Word)

	// Exec analyses a command that the program starts, as execvp would find it.
	Exec(Command) Stream
	// Script analyses shell code that was found inside other code, and that starts in dir. Its effects are effect.Effect.Scripted.
	Script(text Word, dir *Word)
}
