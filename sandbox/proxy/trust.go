package proxy

import (
	"bytes"
	"crypto/sha1"
	"encoding/binary"
	"encoding/pem"
	"errors"
	"os"
	"slices"
	"strconv"
	"strings"

	"agy-auto/internal/fspath"
	"agy-auto/internal/text"
)

// The files of Registries.Trust. Each has the jail's authority beside those that the user's tools trust, for allowed hosts.
const (
	bundleFile = "/bundle.pem"
	// nodeFile lacks the system's: Node has its own, and parses this file whenever it starts.
	nodeFile     = "/node.pem"
	javaFile     = "/java.jks"
	javaPassword = "changeit"
	// wgetFile names the bundle, for Maven's wrapper: a wget that is built with GnuTLS reads no variable for that.
	wgetFile = "/wgetrc"
)

var systemBundles = [...]string{
	"/etc/ssl/certs/ca-certificates.crt", "/etc/pki/tls/certs/ca-bundle.crt", "/etc/ssl/ca-bundle.pem", "/etc/ssl/cert.pem",
}

func (r *Registries) writeTrust() error {
	ours := [][]byte{r.authority.root.Raw}
	all := append(r.usersRoots(), ours...)
	return errors.Join(
		os.WriteFile(r.Trust+bundleFile, encodePEM(all), 0o600),
		os.WriteFile(r.Trust+nodeFile, encodePEM(append(readCertificates(r.NodeAuthorities), ours...)), 0o600),
		os.WriteFile(r.Trust+javaFile, encodeJKS(all), 0o600),
		os.WriteFile(r.Trust+wgetFile, []byte("ca_certificate = "+r.Trust+bundleFile+"\n"), 0o600),
	)
}

// usersRoots returns the system's authorities and the user's own.
func (r *Registries) usersRoots() [][]byte {
	sources := slices.Clone(r.Authorities)
	if i := slices.IndexFunc(systemBundles[:], fspath.Exists); i >= 0 {
		// The system's directory holds the same as its bundle.
		sources = slices.DeleteFunc(sources, func(source string) bool { return fspath.Within(systemBundles[i], source) })
		sources = append(sources, systemBundles[i])
	}
	return readCertificates(sources...)
}

// readCertificates takes files, directories of files, and PEM itself. It passes over any key among them.
func readCertificates(sources ...string) (certificates [][]byte) {
	seen := map[string]bool{}
	for _, source := range sources {
		data, err := text.ReadFile(source)
		if strings.HasPrefix(source, "-----") {
			data = []byte(source)
		} else if err != nil {
			entries, _ := os.ReadDir(source) // What cannot be read vouches for nothing.
			for _, entry := range entries {
				more, _ := text.ReadFile(source + "/" + entry.Name())
				data = append(append(data, more...), '\n')
			}
		}
		for block, rest := pem.Decode(data); block != nil; block, rest = pem.Decode(rest) {
			if block.Type == "CERTIFICATE" && !seen[string(block.Bytes)] {
				certificates, seen[string(block.Bytes)] = append(certificates, block.Bytes), true
			}
		}
	}
	return certificates
}

func encodePEM(certificates [][]byte) []byte {
	out := bytes.NewBuffer(make([]byte, 0, len(certificates)*usualSize))
	for _, der := range certificates {
		_ = pem.Encode(out, &pem.Block{Type: "CERTIFICATE", Bytes: der}) // A Buffer does not fail.
	}
	return out.Bytes()
}

// usualSize is room enough for most certificates.
const usualSize = 2 << 10

// encodeJKS writes a Java trust store, in the format that every version reads.
func encodeJKS(certificates [][]byte) []byte {
	const magic, version, trustedEntry = 0xfeedfeed, 2, 2
	order := binary.BigEndian
	word := func(data []byte, s string) []byte { return append(order.AppendUint16(data, uint16(len(s))), s...) }
	data := make([]byte, 0, len(certificates)*usualSize)
	for _, field := range []uint32{magic, version, uint32(len(certificates))} {
		data = order.AppendUint32(data, field)
	}
	for i, der := range certificates {
		data = word(order.AppendUint32(data, trustedEntry), strconv.Itoa(i))
		data = word(order.AppendUint64(data, 0), "X.509")
		data = append(order.AppendUint32(data, uint32(len(der))), der...)
	}
	var password []byte
	for _, c := range javaPassword {
		password = order.AppendUint16(password, uint16(c))
	}
	digest := sha1.New()
	digest.Write(append(password, "Mighty Aphrodite"...)) // The format fixes these words.
	digest.Write(data)
	return digest.Sum(data)
}
