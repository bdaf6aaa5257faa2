package cache

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"agy-auto/internal/agy"
	"agy-auto/internal/fspath"
)

func write(t *testing.T, name, text string) {
	t.Helper()
	if err := os.MkdirAll(filepath.Dir(name), 0o755); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(name, []byte(text), 0o644); err != nil {
		t.Fatal(err)
	}
}

func TestClean(t *testing.T) {
	const day, size = 24 * time.Hour, 1 << 20
	home := agy.Home(t.TempDir())
	write(t, home.CacheDir()+"/builds/old/file", "")
	cases := []struct {
		name                 string
		age                  time.Duration
		deleted, open, stays bool
	}{
		{name: "recent", age: day, stays: true},
		{name: "over the size", age: 2 * day},
		{name: "deleted", deleted: true},
		{name: "unused", age: 40 * day},
		{name: "in use", age: 40 * day, deleted: true, open: true, stays: true},
	}
	for _, c := range cases {
		if !c.deleted {
			write(t, home.Join(c.name+"/file"), "")
		}
		store, err := Open(home, []string{home.Join(c.name)})
		if err != nil {
			t.Fatal(err)
		}
		write(t, store.Own()+"/module/file", strings.Repeat("x", size))
		if err := os.Chmod(store.Own()+"/module", 0o555); err != nil {
			t.Fatal(err)
		}
		t.Cleanup(func() { _ = os.Chmod(store.Own()+"/module", 0o755) })
		if c.open {
			defer store.Close()
		} else {
			store.Close()
		}
		if err := os.Chtimes(store.record(), time.Time{}, time.Now().Add(-c.age)); err != nil {
			t.Fatal(err)
		}
	}
	Clean(home, Limits{Bytes: size * 5 / 2, Unused: 30 * day})
	for _, c := range cases {
		if stays := fspath.Exists(string(DirOf(home, []string{home.Join(c.name)}))); stays != c.stays {
			t.Errorf("%s: stays = %v", c.name, stays)
		}
	}
	if fspath.Exists(home.CacheDir()+"/builds") || fspath.Exists(storesDir(home)+"/trash") {
		t.Error("an earlier version's caches, or the trash, are left")
	}
}

func TestPlaces(t *testing.T) {
	home := agy.Home(t.TempDir())
	write(t, home.Join(".npmrc"), "\ufeffcache = ~/n\r\ncache-max=1\r\n; store-dir=/no\r\n")
	write(t, home.Join(".yarnrc"), `cache-folder "/y"`)
	write(t, home.Join(".m2/settings.xml"),
		"<settings><localRepository>${user.home}/m</localRepository><!-- <localRepository>/no</localRepository> --></settings>")
	write(t, home.Join(".yarnrc.yml"), "globalFolder: '/berry' # moved\n")
	write(t, home.Join(".config/pnpm/rc"), "store-dir=/store\n")
	write(t, home.Join(".config/go/env"), "GOCACHE=/built\n")
	write(t, home.Join(".config/pypoetry/config.toml"), `cache-dir = "/poems"`)
	write(t, home.Join("project/pip.conf"), "cache-dir = /planted")
	env := []string{"GOPATH=/g:/h", "HF_HOME=/hf", "UV_CACHE_DIR=relative", "EDITOR=/bin/ed", "PIP_CONFIG_FILE=" + home.Join("project/pip.conf")}
	want := map[string]string{
		"npm": home.Join("n"), "yarn": "/y", mavenRepository: home.Join("m"), goModules: "/g/pkg/mod", "huggingface/hub": "/hf/hub",
		"uv": home.Join(".cache/uv"), "yarn-berry": "/berry", pnpmStore: "/store", "go-build": "/built", "pypoetry": "/poems",
	}
	for _, place := range Places(home, Moved(home, env, []string{home.Join("project")})) {
		if path, ok := want[place.name]; ok && place.Path != path || place.Path == "/planted" || place.Path == "/no" {
			t.Errorf("%s is at %s, want %s", place.name, place.Path, path)
		}
	}
}

func TestASizeIsMeasuredAgainOnlyAfterUseAndAnHour(t *testing.T) {
	dir := Dir(t.TempDir())
	first := dir.size(time.Now())
	write(t, dir.Own()+"/file", strings.Repeat("x", 1<<20))
	if dir.size(time.Now()) != first {
		t.Error("it is measured again at once")
	}
	measured := time.Now().Add(-2 * time.Hour)
	if err := os.Chtimes(string(dir)+"/size", time.Time{}, measured); err != nil {
		t.Fatal(err)
	}
	if dir.size(measured.Add(-time.Hour)) != first {
		t.Error("it is measured again though unused")
	}
	if dir.size(time.Now()) < first+1<<20 {
		t.Error("its growth is missed")
	}
}
