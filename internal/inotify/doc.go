// Package inotify reads Linux's file events. It does so directly, since a library's channel could not say that every
// event up to now has been seen. The kernel queues an event before the call that caused it returns, so after Drain there is no news.
package inotify
