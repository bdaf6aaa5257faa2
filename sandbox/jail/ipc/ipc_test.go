package ipc

import (
	"io"
	"math/rand"
	"os"
	"reflect"
	"strings"
	"testing"
	"testing/quick"

	"agy-auto/sandbox/jail/spec"
)

func TestEveryFieldOfARequestArrives(t *testing.T) {
	same := func(sent spec.Request, raw []byte) bool {
		sent.Path = string(raw) // It need not be UTF-8.
		var got spec.Request
		err := Message{body: encode(nil, sent)}.Decode(&got)
		return err == nil && equal(reflect.ValueOf(sent), reflect.ValueOf(got))
	}
	if err := quick.Check(same, &quick.Config{Rand: rand.New(rand.NewSource(1))}); err != nil {
		t.Error(err)
	}
}

// equal is reflect.DeepEqual, but takes an empty list or map for a nil one.
func equal(a, b reflect.Value) bool {
	if a.Kind() == reflect.Struct {
		for i := range a.NumField() {
			if !equal(a.Field(i), b.Field(i)) {
				return false
			}
		}
		return true
	}
	collection := a.Kind() == reflect.Slice || a.Kind() == reflect.Map
	return collection && a.Len()+b.Len() == 0 || reflect.DeepEqual(a.Interface(), b.Interface())
}

func TestFilesArriveWithTheirOwnMessage(t *testing.T) {
	ours, socket, err := Pair()
	if err != nil {
		t.Fatal(err)
	}
	theirs, err := Adopt(socket)
	r, w, pipeErr := os.Pipe()
	if err != nil || pipeErr != nil {
		t.Fatal(err, pipeErr)
	}
	long := strings.Repeat("x", 1<<20)
	go func() {
		defer ours.Close()
		defer w.Close()
		_, _, _ = ours.Send(1, nil), ours.Send(2, long, w), ours.Send(3, nil)
	}()
	for kind, files := range []int{0, 1, 0} {
		m, err := theirs.Receive()
		if err != nil || int(m.Kind) != kind+1 || len(m.Files) != files {
			t.Fatalf("message %d: kind %d, %d files, %v", kind+1, m.Kind, len(m.Files), err)
		}
		if files > 0 {
			_, _ = m.Files[0].WriteString(m.Err().Error()[len(long)-3:])
			CloseAll(m.Files)
		}
	}
	if got, _ := io.ReadAll(r); string(got) != "xxx" {
		t.Errorf("the pipe carried %q", got)
	}
	if _, err := theirs.Receive(); err == nil {
		t.Error("a message came after the end")
	}
}

func FuzzDecode(f *testing.F) {
	f.Add(encode(nil, spec.Request{Args: []string{"a", ""}, Spec: spec.Spec{Ports: []int{80}, Censored: map[string]string{"/f": "t"}}}))
	f.Fuzz(func(t *testing.T, body []byte) {
		var first, second spec.Request
		if (Message{body: body}).Decode(&first) != nil {
			return
		}
		if err := (Message{body: encode(nil, first)}).Decode(&second); err != nil || !reflect.DeepEqual(first, second) {
			t.Errorf("%+v came back as %+v, %v", first, second, err)
		}
	})
}
