package fspath

import "os"

// Exists reports whether p leads to a file of any kind.
func Exists(p string) bool {
	_, err := os.Stat(p)
	return err == nil
}

// Lexists is Exists without following a link at the end of p.
func Lexists(p string) bool {
	_, err := os.Lstat(p)
	return err == nil
}

// IsDir reports whether p leads to a directory.
func IsDir(p string) bool {
	info, err := os.Stat(p)
	return err == nil && info.IsDir()
}

// IsRealDir reports whether p is a directory, and not a link to one.
func IsRealDir(p string) bool {
	info, err := os.Lstat(p)
	return err == nil && info.IsDir()
}
