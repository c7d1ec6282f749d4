package whatsapp

import (
	"bufio"
	"context"
	"crypto/aes"
	"crypto/cipher"
	"crypto/hkdf"
	"crypto/hmac"
	"crypto/sha256"
	"errors"
	"fmt"
	"hash"
	"io"
	"net/http"
	"net/url"
	"strings"

	"github.com/chela-agent/chela/internal/base/codec"
	"github.com/chela-agent/chela/internal/chat"
)

// A mediaRef is an attachment's Ref, as sidecar/whatsapp/content.ts writes it. All but Kind is the sender's word.
type mediaRef struct {
	URL  string `json:"url"`
	Path string `json:"path"`
	Key  []byte `json:"key"`
	Kind string `json:"kind"`
}

// Fetch implements [chat.Fetcher]. Baileys is not asked: it would fetch any address that a sender
// names, and checks no signature. This also works while the account is not connected, and on any node.
func (d *Device) Fetch(ctx context.Context, file chat.Attachment) (io.ReadCloser, error) {
	var ref mediaRef
	if err := codec.Unmarshal([]byte(file.Ref), &ref); err != nil {
		return nil, err
	}
	address, err := url.Parse(ref.URL)
	if d.config.WebSocketURL == "" && strings.HasPrefix(ref.Path, "/") {
		address, err = url.Parse("https://mmg.whatsapp.net" + ref.Path)
	}
	if err != nil || d.checkMediaHost(address) != nil {
		return nil, errForeignFile
	}
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, address.String(), nil)
	if err != nil {
		return nil, err
	}
	req.Header.Set("Origin", "https://web.whatsapp.com")
	client := *d.link.HTTP
	client.CheckRedirect = func(next *http.Request, before []*http.Request) error {
		if len(before) > maxRedirects {
			return errors.New("it is redirected too often")
		}
		return d.checkMediaHost(next.URL)
	}
	response, err := client.Do(req)
	if failure, ok := errors.AsType[*url.Error](err); ok {
		// The address gives access to the file, and so stays out of the error.
		return nil, fmt.Errorf("WhatsApp's file could not be fetched: %w", failure.Err)
	} else if err != nil {
		return nil, err
	}
	if response.StatusCode != http.StatusOK {
		return nil, errors.Join(fmt.Errorf("WhatsApp does not have the file any more (status %d); ask for it again", response.StatusCode), response.Body.Close())
	}
	return decrypt(response.Body, ref)
}

const maxRedirects = 5

var errForeignFile = errors.New("the message names a file that is not on WhatsApp's servers")

func (d *Device) checkMediaHost(address *url.URL) error {
	allowed := address.Scheme == "https" && address.Port() == "" && strings.HasSuffix(address.Hostname(), ".whatsapp.net")
	if d.config.WebSocketURL != "" {
		server, err := url.Parse(d.config.WebSocketURL)
		allowed = err == nil && address.Hostname() == server.Hostname()
	}
	if !allowed {
		return errForeignFile
	}
	return nil
}

const (
	// macBytes is the length of the signature that ends a file.
	macBytes = 10
	// tailBytes is held back until the file's end: its last block has the padding.
	tailBytes = aes.BlockSize + macBytes
	stepBytes = 32 << 10
)

// A decrypter reads a file that is in AES-CBC, and then has the start of an HMAC of the vector and all blocks.
type decrypter struct {
	io.Closer
	sealed *bufio.Reader
	blocks cipher.BlockMode
	mac    hash.Hash
	// plain is the part of buffer that has not been read, and err what comes after it.
	buffer, plain []byte
	err           error
}

func decrypt(body io.ReadCloser, ref mediaRef) (io.ReadCloser, error) {
	keys, err := hkdf.Key(sha256.New, ref.Key, nil, "WhatsApp "+ref.Kind+" Keys", 80)
	if err != nil {
		return nil, errors.Join(err, body.Close())
	}
	vector, cipherKey, macKey := keys[:16], keys[16:48], keys[48:]
	block, _ := aes.NewCipher(cipherKey) // The key has the right length.
	mac := hmac.New(sha256.New, macKey)
	mac.Write(vector)
	return &decrypter{
		Closer: body, sealed: bufio.NewReaderSize(body, stepBytes+tailBytes), blocks: cipher.NewCBCDecrypter(block, vector), mac: mac,
		buffer: make([]byte, stepBytes+tailBytes),
	}, nil
}

func (d *decrypter) Read(p []byte) (int, error) {
	for len(d.plain) == 0 {
		if d.err != nil {
			return 0, d.err
		}
		d.plain, d.err = d.step()
	}
	n := copy(p, d.plain)
	d.plain = d.plain[n:]
	return n, nil
}

var errDamaged = errors.New("the file from WhatsApp is damaged or cut short; ask for it again")

func (d *decrypter) step() ([]byte, error) {
	sealed, err := d.sealed.Peek(stepBytes + tailBytes)
	if err == nil {
		plain := d.open(sealed[:stepBytes])
		_, err = d.sealed.Discard(stepBytes)
		return plain, err
	} else if !errors.Is(err, io.EOF) {
		return nil, err
	}
	end := len(sealed) - macBytes
	if end < aes.BlockSize || end%aes.BlockSize != 0 {
		return nil, errDamaged
	}
	plain := d.open(sealed[:end])
	padding := int(plain[end-1])
	if !hmac.Equal(d.mac.Sum(nil)[:macBytes], sealed[end:]) || padding == 0 || padding > aes.BlockSize {
		return nil, errDamaged
	}
	return plain[:end-padding], io.EOF
}

func (d *decrypter) open(sealed []byte) []byte {
	d.mac.Write(sealed)
	d.blocks.CryptBlocks(d.buffer, sealed)
	return d.buffer[:len(sealed)]
}
