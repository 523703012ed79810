package credentials

import (
	"bytes"
	"crypto/aes"
	"crypto/cipher"
	"crypto/hkdf"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"slices"
)

// A sealed value is a version byte, the id of its key, and the AES-GCM
// ciphertext with its nonce. An id of zeros means that the rest is plain.
const (
	sealVersion = 1
	keyIDBytes  = 8
	headerBytes = 1 + keyIDBytes
)

// Keyring seals values and signs job tokens with the cluster's data key. A nil
// Keyring is that of a cluster without credentials: it encrypts nothing.
type Keyring struct {
	id       []byte
	aead     cipher.AEAD
	tokenKey []byte
}

func newKeyring(dataKey []byte) (*Keyring, error) {
	derived, err := hkdf.Key(sha256.New, dataKey, nil, "titan data key 1", 2*keyBytes+keyIDBytes)
	if err != nil {
		return nil, err
	}
	block, err := aes.NewCipher(derived[:keyBytes])
	if err != nil {
		return nil, err
	}
	aead, err := cipher.NewGCMWithRandomNonce(block)
	return &Keyring{aead: aead, tokenKey: derived[keyBytes : 2*keyBytes], id: derived[2*keyBytes:]}, err
}

// ID names the data key and gives nothing of it away. It is empty for nil.
func (k *Keyring) ID() string {
	if k == nil {
		return ""
	}
	return hex.EncodeToString(k.id)
}

// Seal encrypts a value for the log.
func (k *Keyring) Seal(plain []byte) []byte {
	header := make([]byte, headerBytes)
	header[0] = sealVersion
	if k == nil {
		return append(header, plain...)
	}
	copy(header[1:], k.id)
	return k.aead.Seal(slices.Clone(header), nil, plain, header)
}

// Open reverses Seal. It also opens what was sealed without a key, so that a
// cluster can be given credentials later.
func (k *Keyring) Open(sealed []byte) ([]byte, error) {
	if len(sealed) < headerBytes {
		return nil, errors.New("the sealed value is cut short")
	}
	header, id, body := sealed[:headerBytes], sealed[1:headerBytes], sealed[headerBytes:]
	switch {
	case sealed[0] != sealVersion:
		return nil, fmt.Errorf("the value is sealed in format %d and this release reads format %d; upgrade Titan", sealed[0], sealVersion)
	case bytes.Equal(id, make([]byte, keyIDBytes)):
		return bytes.Clone(body), nil
	case k == nil || !bytes.Equal(id, k.id):
		return nil, fmt.Errorf("the value is sealed with data key %x, which this server lacks; start it with the server.pem of the cluster that stored the value, or set the value again", id)
	}
	plain, err := k.aead.Open(nil, nil, body, header)
	if err != nil {
		return nil, errors.New("the sealed value is damaged")
	}
	return plain, nil
}
