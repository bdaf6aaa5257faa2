// Package checkpoint saves a project's files before a call may change them, and brings them back.
//
// A Store keeps each version of a path once, with the range of checkpoints that it belongs to, so a checkpoint costs
// only what changed. It holds its own copy of everything: git's may be filtered, pruned or deleted with the project.
// A Tracker makes checkpoints, and on Linux learns from inotify where to look. Making one follows no link and starts no program.
package checkpoint
