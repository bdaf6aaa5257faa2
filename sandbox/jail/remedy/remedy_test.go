package remedy

import (
	"fmt"
	"maps"
	"strings"
	"testing"
	"testing/fstest"
)

const (
	store    = "/home/ann/.gemini/config/agy-auto"
	restrict = "proc/sys/kernel/apparmor_restrict_unprivileged_userns"
	label    = "proc/self/attr/current"
	masked   = "1 0 0:1 / /proc rw - proc proc rw\n2 1 0:2 /null /proc/kcore rw - tmpfs tmpfs rw\n"
)

type files = map[string]string

// healthy is a machine with nothing in the way, but for the changes.
func healthy(changes files) machine {
	all := files{
		"proc/sys/kernel/osrelease": "6.8.0-31-generic\n", "proc/self/ns/mnt": "", "proc/self/ns/user": "", label: "unconfined\n",
		"proc/sys/user/max_user_namespaces": "63000\n",
		"proc/self/mountinfo":               "3 1 0:3 / /proc/sys/fs/binfmt_misc rw - autofs systemd-1 rw\n",
	}
	maps.Copy(all, changes)
	tree := fstest.MapFS{}
	for name, text := range all {
		tree[name] = &fstest.MapFile{Data: []byte(text)}
	}
	return machine{files: tree, uid: 1000, store: store, self: "/home/ann/agy-auto/bin/agy-auto"}
}

func TestEachCauseGetsItsOwnFix(t *testing.T) {
	profile := appArmorProfile("agy-auto-1000", store) + "\n"
	for name, c := range map[string]struct {
		files    files
		filtered bool
		want     []string // a part of each fix
	}{
		"nothing":                  {},
		"Ubuntu 24.04":             {files: files{restrict: "1\n"}, want: []string{"apparmor_parser -r /etc/apparmor.d/agy-auto-1000"}},
		"another home's profile":   {files: files{restrict: "1", "etc/apparmor.d/agy-auto-1000": "x"}, want: []string{"apparmor_parser"}},
		"a copy outside the store": {files: files{restrict: "1", "etc/apparmor.d/agy-auto-1000": profile}, want: []string{"aa-exec"}},
		"under the profile":        {files: files{restrict: "1", label: "agy-auto-1000 (unconfined)\n"}},
		"Debian":                   {files: files{"proc/sys/kernel/unprivileged_userns_clone": "0\n"}, filtered: true, want: []string{"userns_clone=1 |"}},
		"a limit of 0":             {files: files{"proc/sys/user/max_net_namespaces": "0\n"}, want: []string{"' user.max_net_namespaces=15000 |"}},
		"a service":                {filtered: true, want: []string{"RestrictNamespaces"}},
		"gVisor":                   {files: files{".dockerenv": "", "proc/version": "4.4.0 #1 SMP Sun Jan 10 15:06:54 PST 2016"}, want: []string{"runc"}},
		"an old kernel":            {files: files{"proc/sys/kernel/osrelease": "5.10.0-28-amd64"}, want: []string{"5.12"}},
		"Podman": {
			files: files{"run/.containerenv": "", "proc/self/mountinfo": masked, label: "system_u:system_r:container_t:s0:c1\x00"},
			want:  []string{":\n--security-opt label=disable --security-opt unmask=ALL"},
		},
		"Docker on Ubuntu 24.04": {
			files: files{".dockerenv": "", "proc/self/mountinfo": masked, label: "docker-default (enforce)\n", restrict: "1"}, filtered: true,
			want: []string{"seccomp=unconfined --security-opt apparmor=unconfined --security-opt systempaths=unconfined", "container's host"},
		},
	} {
		m := healthy(c.files)
		m.filtered = c.filtered
		got := m.remedies()
		if len(got) != len(c.want) {
			t.Errorf("%s: %+v", name, got)
			continue
		}
		for i, want := range c.want {
			if !strings.Contains(got[i].Fix, want) || got[i].Applied != (want == "aa-exec") {
				t.Errorf("%s: %+v lacks %q", name, got[i], want)
			}
		}
	}
}

func TestAnInstalledProgramIsToldToLoadASavedProfile(t *testing.T) {
	m := healthy(files{restrict: "1", "etc/apparmor.d/agy-auto-1000": appArmorProfile("agy-auto-1000", store)})
	m.self = store + "/spare/agy-auto"
	if got := m.remedies(); len(got) != 1 || got[0].Applied || !strings.Contains(got[0].Fix, "apparmor_parser") {
		t.Errorf("%+v", got)
	}
}

func TestAHomeStaysTextInTheProfile(t *testing.T) {
	want := fmt.Sprintf(`"%s/{builds/*,spare}/agy-{auto,conform}"`, `/home/o\047b \042\052\173\303\251\012`)
	if got := appArmorProfile("p", "/home/o'b \"*{é\n"); !strings.Contains(got, want) {
		t.Errorf("%s lacks %s", got, want)
	}
}
