package managed

import (
	"context"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sys/unix"
)

var changingRights = [...]uint32{unix.W_OK}

// CurrentAccount returns the user's id for a name, and no home, if the system has no entry.
// It does without os/user, which would then answer from the environment.
func CurrentAccount() Account {
	uid := strconv.Itoa(os.Geteuid())
	passwd, _ := os.ReadFile("/etc/passwd") // A container need have none.
	if account, ok := findAccount(string(passwd), uid); ok {
		return account
	}
	ctx, cancel := context.WithTimeout(context.Background(), 5*time.Second)
	defer cancel()
	directory := exec.CommandContext(ctx, "/usr/bin/getent", "passwd", uid) // LDAP and its like
	directory.Env = []string{}
	passwd, _ = directory.Output() // It fails for an unknown id.
	account, _ := findAccount(string(passwd), uid)
	return account
}

func findAccount(passwd, uid string) (Account, bool) {
	for line := range strings.Lines(passwd) {
		if fields := strings.Split(line, ":"); len(fields) == 7 && fields[2] == uid {
			return Account{Name: fields[0], Home: fields[5]}, true
		}
	}
	return Account{Name: uid}, false
}
