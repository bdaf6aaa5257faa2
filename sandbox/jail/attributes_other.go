//go:build linux && !amd64

package jail

// ARM has none of the calls that predate openat.
var olderAttributeCalls []attributeCall
