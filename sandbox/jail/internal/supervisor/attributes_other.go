//go:build linux && !amd64

package supervisor

// ARM has none of the calls that predate openat.
var olderAttributeCalls []attributeCall
