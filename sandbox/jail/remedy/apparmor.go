package remedy

import (
	"fmt"
	"strings"

	"agy-auto/internal/fspath"
)

// appArmor is about Ubuntu, which from 24.04 gives user namespaces only to programs whose profile asks for them.
func (m machine) appArmor() []Remedy {
	const setting, cause = "kernel.apparmor_restrict_unprivileged_userns", "AppArmor gives user namespaces only to programs with a profile"
	name := fmt.Sprint("agy-auto-", m.uid) // Each user has a store, and so a profile.
	file, profile := "/etc/apparmor.d/"+name, appArmorProfile(name, m.store)
	switch {
	case m.sysctl(setting) != "1" || strings.HasPrefix(m.label(), name+" "):
		return nil
	case m.inContainer(): // The host's profiles cannot name a path in here.
		return []Remedy{m.setSysctls("the host's "+cause, setting+"=0")}
	case m.read(file[1:]) == profile && !fspath.Within(m.self, m.store):
		return []Remedy{{
			Cause: cause + ", and " + file + " covers only the installed ones", Applied: true,
			Fix: "To run another copy under that profile, put this before its command:\naa-exec -p " + name + " --",
		}}
	}
	return []Remedy{{Cause: cause, Fix: fmt.Sprintf("Load one for the installed agy-auto and agy-conform, which lasts through upgrades:\n"+
		"printf '%%s\\n' '%s' | sudo tee %s && sudo apparmor_parser -r %[2]s", profile, file)}}
}

// appArmorProfile names only the folders that install fills. Others in the store hold files that jailed code wrote.
func appArmorProfile(name, store string) string {
	var literal strings.Builder
	for _, c := range []byte(store) {
		// In octal, a byte means nothing to the parser, or to the shell that writes the file.
		if c < ' ' || c > '~' || strings.IndexByte(`"'\*?[]{}^,@#!`, c) >= 0 {
			fmt.Fprintf(&literal, `\%03o`, c)
		} else {
			literal.WriteByte(c)
		}
	}
	return fmt.Sprintf(`abi <abi/4.0>, profile %s "%s/{builds/*,spare}/agy-{auto,conform}" flags=(unconfined) { userns, }`, name, &literal)
}
