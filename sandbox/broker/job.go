package broker

import (
	"crypto/rand"
	"os"

	"agy-auto/sandbox/environ"
	"agy-auto/sandbox/grant"
	"agy-auto/sandbox/jail"
)

// job is a program that the broker has started with more rights than jailed code has. A
// token in its environment leads the requests of its own shims back here.
type job struct {
	// call is the request that it serves.
	call *call
	// work is a directory of its own, which no other jail shows.
	work  string
	token string
	// jailed says that it runs in a jail, so that its shims may become the real programs.
	jailed bool
	// git is set if it is git.
	git *gitCall
	// connections counts those that scp, sftp or rsync has asked for.
	connections int
	// push is set for a gh that runs unasked, and binds its calls of git.
	push *grant.PushTerms
	// prePush holds the arguments with which LFS may upload, once git push has started its hook.
	prePush []string
}

// startJob registers a job. End it with endJob.
func (b *Broker) startJob(c *call, git *gitCall, jailed bool) (*job, error) {
	work, err := os.MkdirTemp(b.stateDir(), "job")
	if err != nil {
		return nil, err
	}
	j := &job{call: c, work: work, token: rand.Text(), git: git, jailed: jailed}
	b.mu.Lock()
	defer b.mu.Unlock()
	b.jobs[j.token] = j
	return j, nil
}

func (b *Broker) endJob(j *job) {
	b.mu.Lock()
	delete(b.jobs, j.token)
	b.mu.Unlock()
	_ = jail.RemoveAll(j.work) // What is left is swept later.
}

// identify returns the variables by which a job's shims reach the broker.
func (b *Broker) identify(j *job) environ.List {
	return environ.List{environ.BrokerToken + "=" + j.token, environ.BrokerSocket + "=" + b.socket}
}
