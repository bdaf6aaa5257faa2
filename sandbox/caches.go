package sandbox

import (
	"sync"

	"agy-auto/sandbox/cache"
	"agy-auto/sandbox/grant"
)

// buildCaches holds those that a Host's commands have used, and so keeps them from being cleaned away.
type buildCaches struct {
	mu   sync.Mutex
	open map[cache.Dir]*cache.Store
}

// of also starts a cleaning, for which nothing waits, when it opens the projects' caches.
func (c *buildCaches) of(where grant.Where, limits cache.Limits) (*cache.Store, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if store := c.open[cache.DirOf(where.Home, where.Projects)]; store != nil {
		return store, nil
	}
	store, err := cache.Open(where.Home, where.Projects)
	if err != nil {
		return nil, err
	}
	if c.open == nil {
		c.open = map[cache.Dir]*cache.Store{}
	}
	c.open[store.Dir] = store
	go cache.Clean(where.Home, limits)
	return store, nil
}

// ReleaseCaches follows the Host's last command.
func (h *Host) ReleaseCaches() {
	h.caches.mu.Lock()
	defer h.caches.mu.Unlock()
	for _, store := range h.caches.open {
		store.Close()
	}
	clear(h.caches.open)
}
