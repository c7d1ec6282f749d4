package fakewhatsapp

import (
	"bytes"
	"crypto/aes"
	"crypto/cipher"
	"crypto/hkdf"
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"encoding/base64"
	"fmt"
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/stretchr/testify/require"
)

// Seal encrypts a file as a phone does. kind is such as "Image".
func Seal(t testing.TB, kind string, data []byte) (key, sealed []byte) {
	key = []byte(rand.Text() + "123456")
	keys, err := hkdf.Key(sha256.New, key, nil, "WhatsApp "+kind+" Keys", 112)
	require.NoError(t, err)
	block, err := aes.NewCipher(keys[16:48])
	require.NoError(t, err)
	padding := aes.BlockSize - len(data)%aes.BlockSize
	sealed = append(bytes.Clone(data), bytes.Repeat([]byte{byte(padding)}, padding)...)
	cipher.NewCBCEncrypter(block, keys[:16]).CryptBlocks(sealed, sealed)
	mac := hmac.New(sha256.New, keys[48:80])
	mac.Write(keys[:16])
	mac.Write(sealed)
	return key, append(sealed, mac.Sum(nil)[:10]...)
}

// Host serves a sealed file until the test ends, and returns the members by which a message names it.
func Host(t testing.TB, kind string, data []byte) string {
	key, sealed := Seal(t, kind, data)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { _, _ = w.Write(sealed) }))
	t.Cleanup(server.Close)
	return fmt.Sprintf(`"url":%q,"mediaKey":%q,"fileLength":%d`, server.URL, base64.StdEncoding.EncodeToString(key), len(data))
}
