package sandbox

import (
	"cmp"
	"fmt"
	"maps"
	"net/url"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
)

// Shell returns the arguments that run a script: with bash, if the system has it.
func (*Sandbox) Shell(script string) []string {
	if runtime.GOOS == "windows" {
		return []string{filepath.Join(os.Getenv("SystemRoot"), `System32\WindowsPowerShell\v1.0\powershell.exe`), "-NoProfile", "-Command", script}
	}
	for _, bash := range []string{"/bin/bash", "/usr/bin/bash", "/usr/local/bin/bash", "/run/current-system/sw/bin/bash"} {
		if exists(bash) {
			return []string{bash, "--norc", "-c", script}
		}
	}
	return []string{"/bin/sh", "-c", script}
}

const trustFile, wgetFile = "chela-ca.pem", "chela-wgetrc"

// environ builds a command's environment. temp is its temporary folder and proxy the
// address of its proxy, where it has them.
func (s *Sandbox) environ(c Command, temp, proxy string) (environ []string, err error) {
	env := map[string]string{"PATH": s.Path, "HOME": s.UserHome, "LANG": "C.UTF-8", "TERM": "dumb"}
	set := func(value string, names ...string) {
		for _, name := range names {
			env[name] = value
		}
	}
	if runtime.GOOS == "windows" {
		// Without these, PowerShell finds no program and no temporary folder.
		for _, name := range []string{"PATHEXT", "TEMP", "TMP", "USERPROFILE"} {
			env[name] = os.Getenv(name)
		}
	}
	if !c.Unconfined {
		env["HOME"], env["TMPDIR"] = cmp.Or(c.Home, temp), temp
		env["GIT_CONFIG_NOSYSTEM"] = "1" // The system's git config is hidden, which git would take for an error.
		maps.Copy(env, s.toolchains().env)
		// The system's packages cannot be changed, so those that are installed for all go to the home.
		local := filepath.Join(env["HOME"], ".local")
		env["PATH"] = filepath.Join(local, "bin") + string(filepath.ListSeparator) + s.Path
		env["PIP_BREAK_SYSTEM_PACKAGES"], env["PIP_ROOT_USER_ACTION"], env["NPM_CONFIG_PREFIX"] = "1", "ignore", local
		// A look for a newer version of themselves would be a question about a host.
		env["NPM_CONFIG_UPDATE_NOTIFIER"], env["PIP_DISABLE_PIP_VERSION_CHECK"] = "false", "1"
		env["GOBIN"] = filepath.Join(local, "bin")
	}
	if proxy != "" {
		address := url.URL{Scheme: "http", Host: proxy}
		if c.ProxyPassword != "" {
			address.User = url.UserPassword("chela", c.ProxyPassword)
		}
		set(address.String(), "http_proxy", "https_proxy", "HTTP_PROXY", "HTTPS_PROXY")
		set("localhost,127.0.0.1,::1", "no_proxy", "NO_PROXY")
		env["NODE_USE_ENV_PROXY"] = "1"
		if c.ProxyEnv != nil {
			maps.Copy(env, c.ProxyEnv(proxy))
		}
	}
	if proxy != "" && len(c.Trust) > 0 {
		set(filepath.Join(temp, trustFile), "SSL_CERT_FILE", "CURL_CA_BUNDLE", "REQUESTS_CA_BUNDLE", "NODE_EXTRA_CA_CERTS", "GIT_SSL_CAINFO")
		env["WGETRC"] = filepath.Join(temp, wgetFile) // No variable names the certificates for wget.
	}
	maps.Copy(env, c.Env)
	for _, name := range slices.Sorted(maps.Keys(env)) {
		if name == "" || strings.ContainsAny(name, "=\x00") || strings.Contains(env[name], "\x00") {
			return nil, fmt.Errorf("the environment variable %q cannot be set; a name has no = and neither has a NUL", name)
		}
		environ = append(environ, name+"="+env[name])
	}
	return environ, nil
}

// writeTrust leaves the system's certificates and one more in a temporary folder.
func writeTrust(temp string, certificate []byte) error {
	if len(certificate) == 0 {
		return nil
	}
	var bundle []byte
	for _, name := range []string{"/etc/ssl/certs/ca-certificates.crt", "/etc/pki/tls/certs/ca-bundle.crt", "/etc/ssl/ca-bundle.pem", "/etc/ssl/cert.pem"} {
		bundle, _ = os.ReadFile(name)
		if bundle != nil {
			break
		}
	}
	path := filepath.Join(temp, trustFile)
	return cmp.Or(os.WriteFile(path, slices.Concat(bundle, []byte("\n"), certificate), 0o600),
		os.WriteFile(filepath.Join(temp, wgetFile), []byte("ca_certificate = "+path+"\n"), 0o600))
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}
