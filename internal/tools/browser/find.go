package browser

import (
	"errors"
	"fmt"
	"os/exec"
	"path/filepath"
)

// Find returns the program that would be started: executable if it is set, else the
// first known browser in the folders of path.
func Find(executable, path string) (string, error) {
	if executable != "" {
		found, err := exec.LookPath(executable)
		if err != nil {
			return "", fmt.Errorf("%w; correct browser.executablePath", err)
		}
		return found, nil
	}
	var candidates []string
	for _, name := range []string{"chromium", "chromium-browser", "google-chrome", "google-chrome-stable", "brave-browser", "microsoft-edge"} {
		for _, dir := range filepath.SplitList(path) {
			candidates = append(candidates, filepath.Join(dir, name))
		}
	}
	for _, name := range []string{"Chromium", "Google Chrome", "Brave Browser", "Microsoft Edge"} {
		candidates = append(candidates, "/Applications/"+name+".app/Contents/MacOS/"+name)
	}
	for _, candidate := range candidates {
		if _, err := exec.LookPath(candidate); err == nil && filepath.IsAbs(candidate) {
			return candidate, nil
		}
	}
	return "", errors.New("no browser was found; install Chromium or Chrome, or set browser.executablePath")
}
