package shell

import (
	"slices"
	"strings"
	"sync"

	"agy-auto/gate/programs"
)

// A channel is a pipe or an open file whose text the analysis follows.
type channel struct {
	// source is set on one that is read.
	source programs.Stream
}

// progress is how far one path has read or written a channel.
type progress struct {
	channel *channel
	written *piece
	offset  int
	// shared input has been offered to a program, which may have taken some.
	shared bool
	lost   bool
}

// A piece is one command's output, after those before it.
type piece struct {
	text   programs.Stream
	before *piece
}

// A descriptor is what a file descriptor is open on. With neither a channel nor
// a file, it is the caller's terminal.
type descriptor struct {
	fd      int
	channel *channel
	// file is the path that it was opened by, resolved where that is possible.
	file   programs.Word
	isFile bool
	// doubtful may be closed, or not open for writing.
	doubtful bool
}

func constant(v value) programs.Stream { return func() programs.Word { return v.Word } }

func drain(s programs.Stream) value {
	if s == nil {
		return unknown("the output of a command")
	}
	return value{Word: s()}
}

func (st *state) descriptor(fd int) descriptor {
	for _, d := range st.fds {
		if d.fd == fd {
			return d
		}
	}
	return descriptor{fd: fd}
}

func (st *state) withDescriptor(fd int, d descriptor) *state {
	d.fd = fd
	c := st.clone()
	c.fds = slices.DeleteFunc(slices.Clone(st.fds), func(old descriptor) bool { return old.fd == fd })
	if d != (descriptor{fd: fd}) {
		i, _ := slices.BinarySearchFunc(c.fds, fd, func(d descriptor, fd int) int { return d.fd - fd })
		c.fds = slices.Insert(c.fds, i, d)
	}
	return c
}

func (st *state) withChannelsOf(other *state) *state {
	n := min(len(st.channels), len(other.channels))
	if slices.Equal(st.channels, other.channels[:n]) {
		return st
	}
	c := st.clone()
	c.channels = other.channels[:n]
	return c
}

// open puts a descriptor on a new channel.
func (st *state) open(fd int, d descriptor, ch *channel) *state {
	d.channel = ch
	c := st.withDescriptor(fd, d)
	c.channels = append(slices.Clip(st.channels), progress{channel: ch})
	return c
}

// close undoes the opening of the given descriptors since the state before.
func (st *state) close(before *state, fds ...int) *state {
	c := st.clone()
	for _, fd := range fds {
		c = c.withDescriptor(fd, before.descriptor(fd))
	}
	c.channels = c.channels[:min(len(before.channels), len(c.channels))]
	return c
}

func (st *state) progress(ch *channel) progress {
	for _, p := range st.channels {
		if p.channel == ch {
			return p
		}
	}
	return progress{channel: ch, lost: true}
}

func (st *state) advance(to progress) *state {
	i := slices.IndexFunc(st.channels, func(p progress) bool { return p.channel == to.channel })
	if i < 0 || st.channels[i].lost || st.channels[i] == to {
		return st
	}
	c := st.clone()
	c.channels = slices.Clone(st.channels)
	c.channels[i] = to
	return c
}

// print writes to a descriptor.
func (st *state) print(fd int, text programs.Stream) *state {
	ch := st.descriptor(fd).channel
	if ch == nil {
		return st
	}
	if text == nil {
		return st.advance(progress{channel: ch, lost: true})
	}
	p := st.progress(ch)
	p.written = &piece{text, p.written}
	return st.advance(p)
}

// withUnknownStreams is the state after something unknown has used the standard streams.
func (st *state) withUnknownStreams() *state { return st.print(0, nil).print(1, nil).print(2, nil) }

// stdin is what is left to read on a descriptor.
func (a *analyser) stdin(st *state, fd int) programs.Stream {
	ch := st.descriptor(fd).channel
	if ch == nil || ch.source == nil {
		return nil
	}
	p := st.progress(ch)
	return func() programs.Word {
		w := ch.source()
		switch {
		case w.Unknown:
			return w
		case p.lost:
			return drain(nil).Word
		case p.shared:
			a.unsure("input that several commands share")
		}
		return programs.Word{Text: w.Text[p.offset:]}
	}
}

func newInput(source programs.Stream) *channel {
	if source != nil {
		source = sync.OnceValue(source)
	}
	return &channel{source: source}
}

// feed follows code whose standard input is a stream.
func (a *analyser) feed(st *state, source programs.Stream, body func(*state) flow) flow {
	return body(st.open(0, descriptor{}, newInput(source))).apply(func(end *state) *state { return end.close(st, 0) })
}

// capture follows a subshell, and returns what it prints.
func (a *analyser) capture(st *state, body func(*state) flow) (programs.Stream, *state) {
	ch := &channel{}
	ends := body(st.open(1, descriptor{}, ch)).all()
	if len(ends) == 0 {
		return nil, st
	}
	after := flow{ok: ends}.apply(st.withChannelsOf)
	return a.output(ch, ends), a.mergeAll(after.ok)
}

// output is what a channel was given, if all paths agree on that.
func (a *analyser) output(ch *channel, ends states) programs.Stream {
	return sync.OnceValue(func() programs.Word {
		all := a.written(ends[0].progress(ch))
		for _, st := range ends[1:] {
			all = merge(all, a.written(st.progress(ch)), drain(nil).Text)
		}
		return all.Word
	})
}

func (a *analyser) written(p progress) value {
	if p.lost {
		return drain(nil)
	}
	if p.written != nil && p.written.before == nil {
		return drain(p.written.text)
	}
	var texts []string
	certain := true
	for piece := p.written; piece != nil; piece = piece.before {
		v := drain(piece.text)
		text := v.Guess()
		if v.Unknown && text == "" || !a.afford(len(text)) {
			return drain(nil)
		}
		texts, certain = append(texts, text), certain && !v.Unknown
	}
	if slices.Reverse(texts); !certain {
		all := drain(nil)
		all.Likely = strings.Join(texts, "")
		return all
	}
	return known(strings.Join(texts, ""))
}
