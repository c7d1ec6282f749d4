// Package samplekey makes strings in the shape of keys. They are built at run time, so that no
// scanner takes the source for a leak.
package samplekey

import (
	"hash/fnv"
	"math/rand/v2"
	"strings"
)

// The alphabets of keys.
const (
	Hex   = "0123456789abcdef"
	Alnum = "0123456789abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"
)

// Random returns n characters of an alphabet, which are the same for the same seed.
func Random(seed, alphabet string, n int) string {
	sum := fnv.New64()
	sum.Write([]byte(seed))
	source, text := rand.New(rand.NewPCG(sum.Sum64(), 0)), make([]byte, n)
	for i := range text {
		text[i] = alphabet[source.IntN(len(alphabet))]
	}
	return string(text)
}

// Anthropic returns a key of Anthropic's API.
func Anthropic(seed string) string { return "sk-ant-" + "api03-" + Random(seed, Alnum+"_-", 93) + "AA" }

// GitHub returns a personal access token of GitHub.
func GitHub(seed string) string { return "ghp" + "_" + Random(seed, Alnum, 36) }

// Private returns a private key in PEM form, without a last line end.
func Private(seed string) string {
	lines := []string{"-----BEGIN PRIVATE" + " KEY-----"}
	for _, line := range "abc" {
		lines = append(lines, Random(seed+string(line), Alnum+"+/", 64))
	}
	return strings.Join(append(lines, "-----END PRIVATE"+" KEY-----"), "\n")
}
