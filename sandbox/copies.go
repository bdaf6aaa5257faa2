package sandbox

import (
	"archive/zip"
	"bufio"
	"bytes"
	"compress/gzip"
	"io"
	"maps"
	"os"
	"path"
	"slices"
	"strings"
	"syscall"

	"agy-auto/internal/dotenv"
	"agy-auto/internal/text"
	"agy-auto/sandbox/checkpoint"
	"agy-auto/sandbox/jail"
)

// A mask cannot tell a program that loads it from one that copies it. So a copy is known afterwards, by what the command wrote.

// buildOutputs are where builds put a .env beside what they have made. That is no backup, and the notice is enough.
var buildOutputs = []string{"dist", "build", "out", ".output", "bin", "target"}

// mostUnpacked bounds the search of one archive.
const mostUnpacked = 256 << 20

// findFalseCopies returns the changed files that are or hold a mask that the command opened, and removes the new ones that are.
func (s *Session) findFalseCopies(opened []string, project string, changes []checkpoint.Change) (copies []Withheld) {
	if len(opened) == 0 {
		return nil
	}
	root, err := os.OpenRoot(project) // Jailed code may swap a directory for a link.
	if err != nil {
		return nil
	}
	defer root.Close()
	opened = slices.DeleteFunc(opened, func(file string) bool {
		_, masked := s.plan.Base.Masks[file]
		info, err := os.Stat(file)
		return !masked || err != nil || info.Size() == 0
	})
	isBuilt := func(dir string) bool { return slices.Contains(buildOutputs, dir) }
	for _, c := range changes {
		if c.After.Kind == checkpoint.Absent || slices.ContainsFunc(strings.Split(path.Dir(c.Path), "/"), isBuilt) {
			continue
		}
		for _, file := range opened {
			is, holds := copiesMask(root, c.Path, c.After.Size, path.Base(file), s.plan.Base.Masks[file].Text)
			if is && c.Before.Kind == checkpoint.Absent {
				_ = root.Remove(c.Path) // Later commands would take it for a credential, and could not remove it.
			}
			if is || holds {
				copies = append(copies, Withheld{FalseCopy, c.Path, s.withheldFile(FalseCopy, file).Opens})
				break
			}
		}
	}
	return copies
}

// copiesMask reports whether a file is the mask of this name and text, or is an archive that holds it.
func copiesMask(root *os.Root, file string, size int64, name, mask string) (is, holds bool) {
	ext := strings.ToLower(path.Ext(file))
	alike := size == int64(len(mask)) && (mask != "" || strings.HasPrefix(path.Base(file), name))
	if !alike && !slices.Contains([]string{".zip", ".tar", ".tgz", ".gz"}, ext) {
		return false, false
	}
	f, err := root.OpenFile(file, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return false, false
	}
	defer f.Close()
	if info, err := f.Stat(); err != nil || !info.Mode().IsRegular() {
		return false, false
	}
	switch {
	case alike:
		data, err := text.Peek(f, size)
		return err == nil && string(data) == mask, false
	case ext == ".zip":
		archive, err := zip.NewReader(f, size)
		return false, err == nil && slices.ContainsFunc(archive.File, func(member *zip.File) bool {
			return path.Base(member.Name) == name && member.UncompressedSize64 == uint64(len(mask))
		})
	case ext == ".tar":
		return false, tarHolds(f, name, mask)
	}
	unpacked, err := gzip.NewReader(f)
	return false, err == nil && tarHolds(unpacked, name, mask)
}

// tarHolds looks for a block that starts a stand-in, or that heads an empty mask. archive/tar would slow the start of every hook.
func tarHolds(archive io.Reader, name, mask string) bool {
	const nameEnd, sizeStart, sizeEnd = 100, 124, 136
	blocks, block := bufio.NewReader(io.LimitReader(archive, mostUnpacked)), make([]byte, 512)
	for {
		n, err := io.ReadFull(blocks, block)
		member, _, _ := bytes.Cut(block[:nameEnd], []byte{0})
		empty := len(bytes.Trim(block[sizeStart:sizeEnd], "0 \x00")) == 0
		if bytes.HasPrefix(block[:n], []byte(dotenv.Header)) || mask == "" && empty && path.Base(string(member)) == name {
			return true
		}
		if err != nil {
			return false
		}
	}
}

// Outcome returns the status of a command that SaveAfter has followed. One that made a false copy has failed.
func (s *Session) Outcome(status jail.Status) jail.Status {
	switch {
	case status.Code != 0:
		s.hintAtSealedFiles()
	case len(s.falseCopies) > 0:
		status.Code = 1
	}
	return status
}

// hintAtSealedFiles names the files that fail to open, once in a conversation: the kernel does not tell who has tried one.
func (s *Session) hintAtSealedFiles() {
	g := &s.plan.Grant
	if g.Quiet {
		return
	}
	var names []string
	for _, file := range slices.Sorted(maps.Keys(s.plan.Base.Masks)) {
		key := "sealed " + g.Conversation + " " + file
		if s.plan.Base.Masks[file].Sealed && !s.plan.Copied(file) && s.plan.Lasting.Recall(key) == nil {
			s.plan.Lasting.Remember(key, true)
			names = append(names, s.withheldFile(MaskedFile, file).Subject)
		}
	}
	if len(names) > 0 {
		g.Hints = append(slices.Clone(g.Hints), "If it was denied "+text.Some(names)+": the jail lets no command open that credential.")
	}
}
