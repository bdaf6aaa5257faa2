package install

import (
	"archive/zip"
	"bytes"
	"compress/flate"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"agy-auto/conformance/result"
	"agy-auto/gate/policy"
	"agy-auto/internal/build"
	"agy-auto/internal/redact"
	"agy-auto/internal/text"
)

// maxBundled is the size of the largest file in a bundle.
const maxBundled = 256 << 20

// ActiveBuild returns the active build with the policy that it was tested with.
func (s Store) ActiveBuild() (Build, error) {
	active, err := s.Active()
	if err != nil {
		return Build{}, err
	}
	b, err := ReadBuild(filepath.Join(active.Dir, gateName), active.Report(), "")
	if err == nil && active.Policy != "" {
		b.Policy, err = readOptional(filepath.Join(active.Dir, policyName))
	}
	return b, errors.Join(err, active.VerifyConform())
}

type member struct {
	name string
	data *[]byte
	mode fs.FileMode
}

func (b *Build) members(record *[]byte) []member {
	return []member{
		{recordName, record, fileMode},
		{gateName, &b.Gate, programMode},
		{conformName, &b.Conform, programMode},
		{policyName, &b.Policy, fileMode},
		{reportName, &b.Report, fileMode},
	}
}

// WriteBundle packs a build that its report covers, writes the archive's
// checksum beside it and returns that. The same build gives the same bytes.
// It is a zip file because archive/tar would link os/user into every hook call.
func WriteBundle(path string, b Build) (string, error) {
	report, err := result.Parse("the report", b.Report)
	if err != nil {
		return "", err
	}
	record, err := b.verify(report, digest(b.Policy))
	if err != nil {
		return "", err
	}
	if line := secretLine(string(b.Policy)); line > 0 {
		return "", fmt.Errorf("line %d of the policy seems to hold a secret; a bundle carries none, so name a variable instead", line)
	}
	if b.Report, err = withoutCalls(report); err != nil {
		return "", err
	}
	archive, err := pack(b.members(new(encode(record))))
	if err != nil {
		return "", err
	}
	sum := digest(archive)
	if err := os.WriteFile(path, archive, fileMode); err != nil {
		return "", err
	}
	return sum, os.WriteFile(path+".sha256", []byte(sum+"  "+filepath.Base(path)+"\n"), fileMode)
}

// secretLine returns the number of a policy's first line that holds a secret, or 0.
func secretLine(policyText string) int {
	// Keys such as paths.credential sound like secrets, and hold only their names.
	for key := range policy.Default().Values() {
		if name := key[strings.LastIndex(key, ".")+1:]; redact.SecretName(name) {
			policyText = regexp.MustCompile(`\b`+name+`"?[ \t]*=`).ReplaceAllString(policyText, "name =")
		}
	}
	return 1 + slices.IndexFunc(strings.Split(policyText, "\n"), redact.Contains)
}

// withoutCalls keeps a report's verdicts and drops the calls and their output,
// which the user's own scenarios may have filled with anything.
func withoutCalls(report *result.Report) ([]byte, error) {
	for i := range report.Results {
		r := &report.Results[i]
		r.Steps, r.Message, r.Rerun = nil, "", ""
	}
	for i := range report.Gates {
		report.Gates[i].Command = redact.Text(report.Gates[i].Command)
	}
	var out bytes.Buffer
	err := report.Write(&out)
	return out.Bytes(), err
}

func pack(members []member) ([]byte, error) {
	var out bytes.Buffer
	archive := zip.NewWriter(&out)
	archive.RegisterCompressor(zip.Deflate, func(w io.Writer) (io.WriteCloser, error) { return flate.NewWriter(w, flate.BestSpeed) })
	for _, m := range members {
		if *m.data == nil {
			continue
		}
		header := &zip.FileHeader{Name: m.name, Method: zip.Deflate, Modified: time.Date(2000, 1, 1, 0, 0, 0, 0, time.UTC)}
		header.SetMode(m.mode)
		w, err := archive.CreateHeader(header)
		if err != nil {
			return nil, err
		}
		if _, err := w.Write(*m.data); err != nil {
			return nil, err
		}
	}
	err := archive.Close()
	return out.Bytes(), err
}

// ReadBundle opens a bundle that has this SHA-256 or, given none, the one in the file beside it.
func ReadBundle(path, sha string) (b Build, err error) {
	data, err := os.ReadFile(path)
	if err != nil {
		return b, err
	}
	if sha == "" {
		line, err := text.ReadFile(path + ".sha256")
		if err != nil {
			return b, fmt.Errorf("a bundle needs its checksum, in --sha256 or beside it: %w", err)
		}
		sha, _, _ = strings.Cut(strings.TrimSpace(string(line)), " ")
	}
	if err := Pin(path, data, sha); err != nil {
		return b, err
	}
	var recordText []byte
	if err := unpack(data, b.members(&recordText)); err != nil {
		return b, fmt.Errorf("%s is not a bundle: %w", path, err)
	}
	if recordText == nil || b.Gate == nil || b.Report == nil {
		return b, fmt.Errorf("%s is not a bundle: it lacks %s, %s or %s", path, recordName, gateName, reportName)
	}
	var record Record
	if err := decodeVersioned(path, recordText, &record); err != nil {
		return b, err
	}
	if record.Platform != build.Platform {
		return b, fmt.Errorf("%s holds a build for %s, and this machine is %s", path, record.Platform, build.Platform)
	}
	b.bundled = true
	return b, nil
}

// unpack reads the members by name. No name in the archive ever becomes a path.
func unpack(data []byte, members []member) error {
	archive, err := zip.NewReader(bytes.NewReader(data), int64(len(data)))
	if err != nil {
		return err
	}
	for _, m := range members {
		file, err := archive.Open(m.name)
		if errors.Is(err, fs.ErrNotExist) {
			continue
		} else if err != nil {
			return err
		}
		if info, err := file.Stat(); err != nil || info.Size() > maxBundled {
			return fmt.Errorf("%s is larger than %d MB", m.name, maxBundled>>20)
		}
		if *m.data, err = io.ReadAll(file); err != nil {
			return fmt.Errorf("%s: %w", m.name, err)
		}
	}
	return nil
}
