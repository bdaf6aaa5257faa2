package spec

import (
	"encoding/binary"
	"io"
	"slices"
	"strconv"
	"strings"
	"syscall"
)

// Request is what the init is asked to run. It travels over the control
// socket, since arguments are public and the environment steers the Go runtime.
type Request struct {
	Spec
	Path, Dir string
	Args, Env []string
	// TempParent is the caller's temporary directory.
	TempParent string
	// Trace, if the back end sets it, must follow the command from the thread that starts it, in reap's place.
	Trace func(command int) syscall.WaitStatus
}

// lists is the wire order of the request's lists.
func (r *Request) lists() []*[]string {
	return []*[]string{&r.Read, &r.Write, &r.Protected, &r.Hidden, &r.Sockets, &r.Scratch, &r.Args, &r.Env}
}

// Encode writes length-prefixed strings. JSON would alter bytes that are not UTF-8.
func (r *Request) Encode() []byte {
	b := make([]byte, 4, 8192)
	put := func(list ...string) {
		b = binary.BigEndian.AppendUint32(b, uint32(len(list)))
		for _, s := range list {
			b = append(binary.BigEndian.AppendUint32(b, uint32(len(s))), s...)
		}
	}
	put(string(r.Backend), r.Path, r.Dir, strconv.FormatBool(r.Network), strconv.FormatBool(r.Nest), r.TempParent, strconv.FormatBool(r.Unscoped))
	for _, ports := range [][]int{r.Ports, r.ShutPorts} {
		b = binary.BigEndian.AppendUint32(b, uint32(len(ports)))
		for _, port := range ports {
			b = binary.BigEndian.AppendUint32(b, uint32(port))
		}
	}
	for _, list := range r.lists() {
		put(*list...)
	}
	for _, files := range []map[string]string{r.Censored, r.StandIns} {
		b = binary.BigEndian.AppendUint32(b, uint32(len(files)))
		for path, value := range files {
			put(path, value)
		}
	}
	binary.BigEndian.PutUint32(b, uint32(len(b)-4))
	return b
}

// ReadRequest trusts its input, which the same binary wrote.
func ReadRequest(from io.Reader) (*Request, error) {
	b := make([]byte, 4)
	if _, err := io.ReadFull(from, b); err != nil {
		return nil, err
	}
	b = make([]byte, binary.BigEndian.Uint32(b))
	if _, err := io.ReadFull(from, b); err != nil {
		return nil, err
	}
	take := func(n uint32) (head []byte) {
		head, b = b[:n], b[n:]
		return head
	}
	get := func() []string {
		list := make([]string, binary.BigEndian.Uint32(take(4)))
		for i := range list {
			list[i] = string(take(binary.BigEndian.Uint32(take(4))))
		}
		return list
	}
	f := get()
	r := &Request{Path: f[1], Dir: f[2], TempParent: f[5]}
	r.Spec = Spec{Backend: Backend(f[0]), Network: f[3] == "true", Nest: f[4] == "true", Unscoped: f[6] == "true"}
	for _, ports := range []*[]int{&r.Ports, &r.ShutPorts} {
		for range binary.BigEndian.Uint32(take(4)) {
			*ports = append(*ports, int(binary.BigEndian.Uint32(take(4))))
		}
	}
	for _, list := range r.lists() {
		*list = get()
	}
	r.Censored, r.StandIns = map[string]string{}, map[string]string{}
	for _, files := range []map[string]string{r.Censored, r.StandIns} {
		for range binary.BigEndian.Uint32(take(4)) {
			pair := get()
			files[pair[0]] = pair[1]
		}
	}
	return r, nil
}

// SetTemp points TMPDIR at dir, unless the command has its own.
func (r *Request) SetTemp(dir string) {
	if !slices.ContainsFunc(r.Env, func(v string) bool { return strings.HasPrefix(v, "TMPDIR=") }) {
		r.Env = append(r.Env, "TMPDIR="+dir)
	}
}
