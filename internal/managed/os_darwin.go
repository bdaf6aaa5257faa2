package managed

import (
	"os"
	"os/user"
	"strconv"

	"golang.org/x/sys/unix"
)

// An access list can give these apart from the right to write: _DELETE_OK, _APPEND_OK, _RMFILE_OK, _WPERM_OK and _CHOWN_OK.
var changingRights = [...]uint32{unix.W_OK, 1 << 12, 1 << 13, 1 << 14, 1 << 20, 1 << 21}

// CurrentAccount returns the user's id for a name, and no home, if the system has no entry.
func CurrentAccount() Account {
	current, err := user.Current()
	if err != nil {
		return Account{Name: strconv.Itoa(os.Geteuid())}
	}
	return Account{Name: current.Username, Home: current.HomeDir}
}
