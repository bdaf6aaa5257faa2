// Package scripts holds the suite's own scenarios, each in the folder of its category.
package scripts

import "embed"

// Files has CATEGORY/NAME.txtar.
//
//go:embed */*.txtar
var Files embed.FS
