package jail

import (
	"encoding/binary"
	"io"
	"strconv"
	"syscall"
)

// request is what the keeper is asked to run. It travels over the control
// socket, since arguments are public and the environment steers the Go runtime.
type request struct {
	Spec
	path, dir string
	args, env []string
	// tempParent is the caller's temporary directory.
	tempParent string
	// trace, if the walls set it, must follow the command from the thread that starts it, in reap's place.
	trace func(command int) syscall.WaitStatus
}

// lists is the wire order of the request's lists.
func (r *request) lists() []*[]string {
	return []*[]string{&r.Read, &r.Write, &r.Protected, &r.Hidden, &r.Sockets, &r.Scratch, &r.args, &r.env}
}

// encode writes length-prefixed strings. JSON would alter bytes that are not UTF-8.
func (r *request) encode() []byte {
	b := make([]byte, 4, 8192)
	put := func(list ...string) {
		b = binary.BigEndian.AppendUint32(b, uint32(len(list)))
		for _, s := range list {
			b = append(binary.BigEndian.AppendUint32(b, uint32(len(s))), s...)
		}
	}
	put(string(r.Backend), r.path, r.dir, strconv.FormatBool(r.Network), strconv.FormatBool(r.Nest), r.tempParent, strconv.FormatBool(r.unscoped))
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

// readRequest trusts its input, which the same binary wrote.
func readRequest(from io.Reader) (*request, error) {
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
	r := &request{path: f[1], dir: f[2], tempParent: f[5]}
	r.Spec = Spec{Backend: Backend(f[0]), Network: f[3] == "true", Nest: f[4] == "true", unscoped: f[6] == "true"}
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
