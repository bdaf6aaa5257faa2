package shell

// Input past these limits is refused.
const (
	maxCommand    = 4 << 20  // bytes in a command line
	maxTree       = 24 << 20 // bytes of memory for its syntax tree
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
	maxSteps       = 20_000   // steps, before loops are cut short and paths are merged
	maxStates      = 16       // paths that are followed apart
	maxCalls       = 16       // nested functions, scripts, evals and wrappers
	maxVariables   = 256      // variables and functions on one path
	maxText        = 24 << 20 // bytes that expansion produces in all
	maxPattern     = 1024     // bytes in a pattern
	maxValue       = 4096     // bytes in a value that is matched, or split late in a long line
)

// A budget counts the work that a line has taken. A statement or a word is one step, a path or a program four.
type budget struct{ steps, text, braceWords int }

// spent reports whether the budget for precision is used up. The rest of the line is still read, once.
func (b *budget) spent() bool { return b.steps > maxSteps }

// afford charges for producing text, and reports whether the budget covers it.
func (b *budget) afford(bytes int) bool {
	b.text += bytes
	b.steps += bytes >> 10
	return b.text <= maxText || bytes < 64
}
