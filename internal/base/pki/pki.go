// Package pki makes the certificates of a throwaway cluster. Keys are ECDSA, which takes no time to generate.
package pki

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"fmt"
	"net"
	"slices"
	"time"

	"k8s.io/client-go/util/cert"
	"k8s.io/client-go/util/keyutil"
)

// Authority signs certificates.
type Authority struct {
	certificate *x509.Certificate
	key         *ecdsa.PrivateKey
}

// Pair is a certificate and its key, in PEM.
type Pair struct {
	Cert, Key []byte
}

// PEM returns the certificate and the key as one file.
func (p Pair) PEM() []byte {
	return slices.Concat(p.Cert, p.Key)
}

// NewKey returns a private key in PEM.
func NewKey() ([]byte, error) {
	return keyutil.MakeEllipticPrivateKeyPEM()
}

// NewAuthority makes a self-signed authority.
func NewAuthority(name string) (Authority, error) {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return Authority{}, fmt.Errorf("making a key for %s: %w", name, err)
	}
	certificate, err := cert.NewSelfSignedCACert(cert.Config{CommonName: name, NotBefore: time.Now().Add(-time.Hour)}, key)
	if err != nil {
		return Authority{}, fmt.Errorf("making the authority %s: %w", name, err)
	}
	return Authority{certificate: certificate, key: key}, nil
}

// PEM returns the authority's certificate.
func (a Authority) PEM() []byte {
	return encodeCertificate(a.certificate.Raw)
}

// Issue makes a certificate for a client of the given name and groups, or for a server on loopback.
func (a Authority) Issue(name string, groups ...string) (Pair, error) {
	return a.issue(pkix.Name{CommonName: name, Organization: groups}, nil)
}

// IssueServer makes a certificate for a server on loopback that also has other names or addresses.
func (a Authority) IssueServer(name string, hosts ...string) (Pair, error) {
	return a.issue(pkix.Name{CommonName: name}, hosts)
}

func (a Authority) issue(subject pkix.Name, hosts []string) (Pair, error) {
	name := subject.CommonName
	names := []string{"localhost"}
	addresses := []net.IP{net.IPv4(127, 0, 0, 1)}
	for _, host := range hosts {
		if address := net.ParseIP(host); address != nil {
			addresses = append(addresses, address)
		} else {
			names = append(names, host)
		}
	}
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return Pair{}, fmt.Errorf("making a key for %s: %w", name, err)
	}
	signed, err := x509.CreateCertificate(rand.Reader, &x509.Certificate{
		Subject:     subject,
		NotBefore:   a.certificate.NotBefore,
		NotAfter:    a.certificate.NotAfter,
		KeyUsage:    x509.KeyUsageDigitalSignature,
		ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageClientAuth, x509.ExtKeyUsageServerAuth},
		DNSNames:    names,
		IPAddresses: addresses,
	}, a.certificate, key.Public(), a.key)
	if err != nil {
		return Pair{}, fmt.Errorf("signing a certificate for %s: %w", name, err)
	}
	encodedKey, err := keyutil.MarshalPrivateKeyToPEM(key)
	return Pair{Cert: encodeCertificate(signed), Key: encodedKey}, err
}

func encodeCertificate(der []byte) []byte {
	return pem.EncodeToMemory(&pem.Block{Type: cert.CertificateBlockType, Bytes: der})
}

// Throwaway makes a server's key and certificate, signed by an authority that is then discarded.
func Throwaway(name string) (Pair, error) {
	authority, err := NewAuthority(name)
	if err != nil {
		return Pair{}, err
	}
	return authority.IssueServer(name)
}
