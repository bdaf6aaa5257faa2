package shell

// Input past these limits is refused.
const (
	maxCommand    = 4 << 20  // bytes in a command line
	maxTree       = 48 << 20 // bytes of memory for its syntax tree
	maxFrames     = 1000     // calls deep in the parser; a level of nesting takes 4 to 20
	maxDepth      = 2000     // levels in the tree; each && or | in a chain takes two
	maxBraceWords = 16384    // words that brace expansion makes in one line
	maxWork       = 200_000  // steps in all
	maxArguments  = 50_000   // words in one command
	maxBraces     = 256      // brace expressions in one word
)

// Past these budgets the analysis gives up precision: values become unknown, and
// code that is not followed becomes a Run.
const (
	maxNestedSteps = 80_000   // steps, before scripts and nested calls are left unread
	maxSteps       = 20_000   // statements and words, before loops and calls are cut short
	maxStates      = 16       // paths that are followed apart
	maxTurns       = 32       // turns of a while loop that reads no known text
	maxCalls       = 16       // nested functions, scripts, evals and wrappers
	maxVariables   = 512      // variables and functions on one path
	maxText        = 24 << 20 // bytes that expansion produces in all
	maxPattern     = 1024     // bytes in a pattern
	maxSubject     = 4096     // bytes in the values that an operator is applied to
	maxGlobEntries = 20_000   // directory entries that patterns look at
)

// overBudget reports whether the budget for precision is spent. The rest of the
// line is still read, once.
func (a *analyser) overBudget() bool { return a.steps > maxSteps }

// spend counts work, and reports whether the code at hand may still be read.
func (a *analyser) spend(steps int) bool {
	if a.steps += steps; a.steps > maxWork {
		a.refuse(errTooComplex)
	}
	return a.err == nil && (!a.scripted || a.steps <= maxNestedSteps)
}

// afford charges for producing text, and reports whether the budget covers it.
func (a *analyser) afford(bytes int) bool {
	a.text += bytes
	a.steps += bytes >> 10
	return a.text <= maxText || bytes < 64
}

// refuse stops at a limit. In a script file that is no error, since the script
// is confined whatever it holds.
func (a *analyser) refuse(err error) {
	if !a.scripted && a.err == nil {
		a.err = err
	}
}
