package detect

import (
	"math"
	"strings"
)

func isDigit(c byte) bool { return '0' <= c && c <= '9' }

func isUpper(c byte) bool { return 'A' <= c && c <= 'Z' }

func isAlnum(c byte) bool { return isDigit(c) || isUpper(c) || 'a' <= c && c <= 'z' }

func isHex(c byte) bool { return isDigit(c) || 'a' <= c && c <= 'f' || 'A' <= c && c <= 'F' }

func isBase64(c byte) bool { return isAlnum(c) || c == '+' || c == '/' }

// inWord has the bytes that keys are made of.
var inWord = func() (table [256]bool) {
	for c := range table {
		table[c] = isBase64(byte(c)) || strings.IndexByte("_-=.~:%|@", byte(c)) >= 0
	}
	return table
}()

// nextWord returns the bounds of the first word at or after from. They are equal if there is none.
func nextWord(text string, from int) (start, end int) {
	for start = from; start < len(text) && !inWord[text[start]]; {
		start++
	}
	for end = start; end < len(text) && inWord[text[end]]; {
		end++
	}
	return start, end
}

// mayHoldKey is false for the words of any language, and for dates and most addresses.
func mayHoldKey(word string) bool {
	return len(word) >= minKeyBytes && longestRun(word, isAlnum) >= 7 &&
		(count(word, isDigit) > 0 || count(word, isUpper) > 3 || strings.Contains(word, "_") && longestRun(word, isAlnum) >= minKeyBytes)
}

func count(text string, in func(byte) bool) (n int) {
	for i := range len(text) {
		if in(text[i]) {
			n++
		}
	}
	return n
}

func longestRun(text string, in func(byte) bool) (longest int) {
	run := 0
	for i := range len(text) {
		run++
		if !in(text[i]) {
			run = 0
		}
		longest = max(longest, run)
	}
	return longest
}

// blankEscapes puts spaces in the place of JSON's escapes, so that a key after `\n` begins a
// word. All else stays where it is.
func blankEscapes(text string) string {
	if !strings.Contains(text, `\`) {
		return text
	}
	blanked := []byte(text)
	for i := range len(text) {
		if text[i] != '\\' {
			continue
		}
		size := 1
		if rest := text[i+1:]; len(rest) > 4 && rest[0] == 'u' && count(rest[1:5], isHex) == 4 {
			size = 6
		} else if rest != "" && strings.IndexByte("nrt", rest[0]) >= 0 {
			size = 2
		}
		copy(blanked[i:i+size], "      ")
	}
	return string(blanked)
}

// entropy returns Shannon's measure, in bits a byte.
func entropy(text string) (bits float64) {
	var counts [256]int
	for i := range len(text) {
		counts[text[i]]++
	}
	for _, n := range counts {
		if n > 0 {
			share := float64(n) / float64(len(text))
			bits -= share * math.Log2(share)
		}
	}
	return bits
}
