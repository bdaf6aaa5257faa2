package proxy

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"net"
	"sync"
	"time"
)

// authority signs the certificates with which the proxy answers as a registry. Its key is only ever in this process's memory.
type authority struct {
	key  *ecdsa.PrivateKey
	root *x509.Certificate

	mu     sync.Mutex
	issued map[string]*tls.Certificate
}

func newAuthority() (*authority, error) {
	a := &authority{issued: map[string]*tls.Certificate{}}
	root := &x509.Certificate{
		Subject: pkix.Name{CommonName: "agy-auto jail"}, KeyUsage: x509.KeyUsageCertSign,
		IsCA: true, BasicConstraintsValid: true, MaxPathLenZero: true,
	}
	signed, err := a.sign(root)
	if err != nil {
		return nil, err
	}
	a.key = signed.PrivateKey.(*ecdsa.PrivateKey)
	a.root, err = x509.ParseCertificate(signed.Certificate[0])
	return a, err
}

// certificate returns the one for a host. A client that came to a diverted port names none, and gets one for all the local hosts.
func (a *authority) certificate(host string, local []string) (_ *tls.Certificate, err error) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.issued[host] != nil {
		return a.issued[host], nil
	}
	leaf := &x509.Certificate{
		Subject:  pkix.Name{Organization: []string{"agy-auto proxy"}},
		KeyUsage: x509.KeyUsageDigitalSignature, ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth},
	}
	if host != "" {
		local = []string{host}
	}
	for _, name := range local {
		if ip := net.ParseIP(name); ip != nil {
			leaf.IPAddresses = append(leaf.IPAddresses, ip)
		} else {
			leaf.DNSNames = append(leaf.DNSNames, name)
		}
	}
	a.issued[host], err = a.sign(leaf)
	return a.issued[host], err
}

// sign gives a template a new key. The first one signs itself.
func (a *authority) sign(template *x509.Certificate) (*tls.Certificate, error) {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return nil, err
	}
	template.NotBefore, template.NotAfter = time.Now().AddDate(0, 0, -1), time.Now().AddDate(1, 0, 0)
	parent, signer := a.root, a.key
	if parent == nil {
		parent, signer = template, key
	}
	der, err := x509.CreateCertificate(rand.Reader, template, parent, &key.PublicKey, signer)
	if err != nil {
		return nil, err
	}
	return &tls.Certificate{Certificate: [][]byte{der}, PrivateKey: key}, nil
}
