package cli

import (
	"encoding/base64"
	"errors"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"github.com/dustin/go-humanize"

	"github.com/chela-agent/chela/internal/base/lazy"
	"github.com/chela-agent/chela/internal/base/paths"
	"github.com/chela-agent/chela/internal/gateway"
)

// maxAttachedBytes is what fits in a request to the gateway as base64, beside the text.
const maxAttachedBytes = 11 << 20

// pathWord matches a word as terminals write a dropped file: in quotes, or with backslashes before its spaces.
var pathWord = lazy.Regexp(`@?(?:'[^'\n]+'|"[^"\n]+")|(?:\\ |\S)+`)

var escapedSign = lazy.Regexp(`\\(.)`)

// pathOf returns the path that a word spells.
func pathOf(word string) string {
	if len(word) > 2 && (word[0] == '\'' || word[0] == '"') && word[len(word)-1] == word[0] {
		word = word[1 : len(word)-1]
	} else if runtime.GOOS != "windows" {
		word = escapedSign().ReplaceAllString(word, "$1")
	}
	if address, err := url.Parse(word); err == nil && address.Scheme == "file" {
		return address.Path
	}
	if user, err := os.UserHomeDir(); err == nil && strings.HasPrefix(word, "~/") {
		return user + word[1:]
	}
	return word
}

func isFile(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.Mode().IsRegular()
}

// dropped returns the files of a text that is nothing but their whole paths.
func dropped(text string) (files []string) {
	if text = strings.TrimSpace(text); filepath.IsAbs(text) && isFile(text) {
		return []string{text}
	}
	for _, word := range pathWord().FindAllString(text, -1) {
		path := pathOf(word)
		if !filepath.IsAbs(path) || !isFile(path) {
			return nil
		}
		files = append(files, path)
	}
	return files
}

// mentioned returns the files that a message names with @ or that were dropped into it, and the
// words that look as if they did but name none. A path within other pasted text is only text:
// whoever wrote that must not choose what is sent.
func mentioned(message string, pastes []string) (files, missing []string) {
	if files = dropped(message); files != nil {
		return files, nil
	}
	for _, paste := range pastes {
		if strings.Contains(message, strings.TrimSpace(paste)) {
			files = append(files, dropped(paste)...)
		}
	}
	for _, word := range pathWord().FindAllString(message, -1) {
		name, marked := strings.CutPrefix(word, "@")
		if !marked || slices.ContainsFunc(pastes, func(paste string) bool { return strings.Contains(paste, word) }) {
			continue
		}
		path := pathOf(name)
		if !isFile(path) {
			path = pathOf(strings.TrimRight(name, ".,;:!?)"))
		}
		if isFile(path) {
			files = append(files, path)
		} else if strings.ContainsAny(path, "/.") {
			missing = append(missing, word)
		}
	}
	return files, missing
}

// attachments are the files that go with the next message.
type attachments struct {
	paths []string
	files []gateway.SentFile
	bytes int64
}

// add reads a file, unless it has that one, and returns what to tell the person.
func (a *attachments) add(path string) (string, error) {
	path, err := filepath.Abs(path)
	if err != nil || slices.Contains(a.paths, path) {
		return "", err
	}
	info, err := os.Stat(path)
	switch {
	case errors.Is(err, os.ErrNotExist):
		return "", fmt.Errorf("there is no file %s", path)
	case err != nil:
		return "", err
	case !info.Mode().IsRegular():
		return "", fmt.Errorf("%s is no file; name a folder in your message, and I will ask for it", path)
	case info.Size() == 0:
		return "", fmt.Errorf("%s is empty", path)
	case a.bytes+info.Size() > maxAttachedBytes:
		return "", fmt.Errorf("with %s, the files are over %d MiB; name it in a sentence without @, and I will ask to read it where it is", path, maxAttachedBytes>>20)
	}
	data, err := os.ReadFile(path)
	if err != nil {
		return "", err
	}
	a.paths, a.bytes = append(a.paths, path), a.bytes+info.Size()
	a.files = append(a.files, gateway.SentFile{Name: filepath.Base(path), Content: base64.StdEncoding.EncodeToString(data)})
	return fmt.Sprintf("Attached %s (%s).\n", filepath.Base(path), humanize.Bytes(uint64(len(data)))), nil
}

// attach is the command that adds files to the next message, or without any takes them all off.
func (c *terminalChat) attach(args string) error {
	if args == "" {
		fmt.Fprintf(c.console, "Took off %s. /attach PATH adds one to your next message.\n", count(len(c.attached.files), "file"))
		c.attached = attachments{}
		return nil
	}
	words := pathWord().FindAllString(args, -1)
	if isFile(pathOf(args)) {
		words = []string{args}
	}
	for _, word := range words {
		told, err := c.attached.add(pathOf(word))
		if err != nil {
			return err
		}
		fmt.Fprint(c.console, told)
	}
	return nil
}

// withFiles returns a message with its files. If one cannot go, none of those that it names is kept.
func (c *terminalChat) withFiles(message string) (gateway.RunParams, error) {
	params := c.params
	params.Message = message
	if !c.console.interactive() {
		return params, nil
	}
	files, missing := mentioned(message, c.console.keys.pastes)
	first, _, _ := strings.Cut(message, " ")
	if isCommand(message) && (len(files) == 0 || !strings.Contains(first[1:], "/")) {
		return params, nil
	} else if isCommand(message) {
		// It begins with a dropped file.
		params.Message = "File: " + message
	}
	if len(files) > 0 && c.console.typedAhead {
		return params, fmt.Errorf("nothing was sent: this was typed or pasted during the answer, and would attach %s. Press Up and Enter if you mean that", files[0])
	}
	all, told := c.attached, ""
	for _, path := range files {
		if whole, _ := filepath.Abs(path); params.Project != "" && paths.Within(params.Project, paths.Resolve(whole)) {
			// A copy would be what the model then changes.
			told += filepath.Base(path) + " is in the project, and is read there.\n"
			continue
		}
		line, err := all.add(path)
		if err != nil {
			return params, fmt.Errorf("nothing was sent: %w", err)
		}
		told += line
	}
	for _, word := range missing {
		told += word + " names no file, so it goes as text.\n"
	}
	if told != "" {
		paint(c.stderr, styled(dim, printable(strings.TrimSpace(told)))+"\n")
	}
	params.Files, c.attached = all.files, attachments{}
	return params, nil
}

// completePath returns what Tab makes of a line that ends in a path, after @ or /attach, and the
// names to choose from if there are several.
func completePath(line string) (completed string, choices []string) {
	start := len(line)
	if words := pathWord().FindAllStringIndex(line, -1); words != nil && words[len(words)-1][1] == len(line) {
		start = words[len(words)-1][0]
	}
	if strings.HasPrefix(line[start:], "@") {
		start++
	} else if !strings.HasPrefix(line, "/attach ") {
		return line, nil
	}
	dir, begun := filepath.Split(pathOf(line[start:]))
	entries, _ := os.ReadDir(filepath.Join(dir, ".")) // What cannot be read has nothing to offer.
	for _, entry := range entries {
		name := entry.Name()
		if !strings.HasPrefix(name, begun) || begun == "" && name[0] == '.' || oneLine(name, len(name)) != name {
			continue
		}
		if info, err := os.Stat(filepath.Join(dir, name)); err == nil && info.IsDir() {
			name += "/"
		}
		choices = append(choices, name)
	}
	if choices == nil {
		return line, nil
	}
	completed = line + strings.ReplaceAll(strings.TrimPrefix(sharedStart(choices), begun), " ", `\ `)
	if len(choices) > 1 {
		return completed, choices
	} else if !strings.HasSuffix(completed, "/") {
		completed += " "
	}
	return completed, nil
}
