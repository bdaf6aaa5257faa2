package supervisor

import "golang.org/x/sys/unix"

var olderAttributeCalls = []attributeCall{
	{unix.SYS_CHMOD, byPath, 0, setMode},
	{unix.SYS_CHOWN, byPath, 0, setOwner},
	{unix.SYS_LCHOWN, byLink, 0, setOwner},
	{unix.SYS_UTIME, byPath, 0, nil},
	{unix.SYS_UTIMES, byPath, 0, nil},
	{unix.SYS_FUTIMESAT, byDirectoryAndPath, 0, nil},
}
