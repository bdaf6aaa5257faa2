package gate

import (
	"slices"
	"strings"
)

// viewer is all that a program may be given when it looks at the machine's processes with no jail.
// Other options print environments, read or list files, or look up a host's name.
type viewer struct {
	name string
	// flags and valued are the letters of the options that take no value, and of those that take one.
	flags, valued string
	// accepts judges each value and each operand.
	accepts func(word string) bool
}

var viewers = []viewer{
	{"pgrep", "acfilnovx", "uUPgd", func(string) bool { return true }},
	{"pidof", "sx", "", func(word string) bool { return !strings.Contains(word, "/") }},
	{"lsof", "ablnPtw", "ips", isSocketWord},
	{"fuser", "46v", "", func(word string) bool { return isPortOf(word, "/tcp") || isPortOf(word, "/udp") }},
	{"ss", "46aeHlnoprstuwx", "", isSocketWord},
	{"netstat", "46aelnoprstuvwWx", "", isSocketWord},
}

const digits = "0123456789"

func consistsOf(word, characters string) bool { return strings.Trim(word, characters) == "" }

func isPortOf(word, protocol string) bool {
	port, ok := strings.CutSuffix(word, protocol)
	return ok && port != "" && consistsOf(port, digits)
}

// isSocketWord reports whether a word is made of numbers, protocols and states.
func isSocketWord(word string) bool {
	known := []string{"tcp", "udp", "listen", "listening", "established", "state", "sport", "dport"}
	parts := strings.FieldsFunc(strings.ToLower(word), func(r rune) bool { return strings.ContainsRune(digits+":,-= ", r) })
	return !slices.ContainsFunc(parts, func(part string) bool { return !slices.Contains(known, part) })
}

// onlyViews reports whether a call of a process viewer keeps to the closed lists.
func onlyViews(argv []string) bool {
	if argv[0] == "ps" {
		return psOnlyViews(argv[1:])
	}
	i := slices.IndexFunc(viewers, func(v viewer) bool { return v.name == argv[0] })
	return i >= 0 && viewers[i].allows(argv[1:])
}

func (v viewer) allows(args []string) bool {
	awaited := false
	for _, arg := range args {
		letters, isOption := strings.CutPrefix(arg, "-")
		rest := strings.TrimLeft(letters, v.flags)
		switch {
		case !isOption:
			// lsof takes any operand for a file.
			if !v.accepts(arg) || v.name == "lsof" && !awaited {
				return false
			}
			awaited = false
		case rest == "":
			awaited = false
		case !strings.Contains(v.valued, rest[:1]) || len(rest) > 1 && !v.accepts(rest[1:]):
			return false
		default:
			awaited = len(rest) == 1
		}
	}
	return true
}

// psOnlyViews is onlyViews for ps. If procps rejects its arguments, it reads them again as BSD's, where the letter e
// prints environments. So -e passes only in forms that procps accepts, and no other option or name may hold an e.
func psOnlyViews(args []string) bool {
	if n := len(args); n > 0 && strings.HasPrefix(args[n-1], "--sort=") && arePsColumns(args[n-1][len("--sort="):], "+-") {
		args = args[:n-1]
	} else if n > 1 && args[n-2] == "--sort" && arePsColumns(args[n-1], "+-") {
		args = args[:n-2]
	}
	switch line := strings.Join(args, " "); {
	case len(args) == 1 && slices.Contains([]string{"-e", "-ef", "-eF", "-elf", "-efww"}, line), line == "-ef -ww" && len(args) == 2:
		return true
	case len(args) == 2 && args[0] == "-eo", len(args) == 3 && args[0] == "-e" && args[1] == "-o":
		return arePsColumns(args[len(args)-1], "")
	}
	for i := 0; i < len(args); i++ {
		letters, takesColumns := strings.CutSuffix(strings.TrimPrefix(args[i], "-"), "o")
		switch {
		case takesColumns && consistsOf(letters, "aAxw") && i+1 < len(args) && arePsColumns(args[i+1], ""):
			i++
		case takesColumns || !consistsOf(letters, "aAfjlmpruwx,"+digits):
			return false
		}
	}
	return true
}

// arePsColumns reports whether a list names only plain columns, each after any of the signs.
func arePsColumns(list, signs string) bool {
	known := strings.Fields("pid ppid pgid uid user comm command cmd args stat state tty time etime etimes start lstart " +
		"%cpu %mem pcpu pmem rss vsz nice")
	return !slices.ContainsFunc(strings.Split(list, ","), func(column string) bool {
		if signs == "" {
			column = strings.TrimSuffix(column, "=") // an empty heading
		}
		return !slices.Contains(known, strings.TrimLeft(column, signs))
	})
}
