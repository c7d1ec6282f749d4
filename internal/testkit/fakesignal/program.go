package fakesignal

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"
)

const programFlag = "-be-signal-cli"

// LinkAddress is what the program shows for a phone to scan.
const LinkAddress = "sgnl://linkdevice?uuid=ZmFrZS1wcm92aXNpb25pbmc&pub_key=BWZha2Uta2V5LWZha2Uta2V5LWZha2Uta2V5LTAx"

// Program returns the path of a signal-cli, which is the test's own binary, for the server at an address.
func Program(t testing.TB, address string) string {
	self, err := os.Executable()
	require.NoError(t, err)
	path := filepath.Join(t.TempDir(), "signal-cli")
	script := fmt.Sprintf("#!/bin/sh\nGORACE=atexit_sleep_ms=0 exec '%s' %s %s \"$@\"\n", self, programFlag, address)
	// A child that another test starts meanwhile would keep the script open for writing, and so from running.
	syscall.ForkLock.RLock()
	defer syscall.ForkLock.RUnlock()
	require.NoError(t, os.WriteFile(path, []byte(script), 0o700))
	return path
}

// Link makes a folder that of a signal-cli which has the bot's number.
func Link(folder string) error {
	list := fmt.Sprintf(`{"accounts":[{"path":"123456","environment":"LIVE","number":%q,"uuid":%q}],"version":2}`, Bot, BotUUID)
	return errors.Join(os.MkdirAll(filepath.Join(folder, "data"), 0o700), os.MkdirAll(filepath.Join(folder, "attachments"), 0o700),
		os.WriteFile(filepath.Join(folder, "data", "accounts.json"), []byte(list), 0o600))
}

// The test's binary becomes the program before any test runs.
func init() {
	if len(os.Args) < 6 || os.Args[1] != programFlag {
		return
	}
	address, folder := os.Args[2], os.Args[4]
	switch args := strings.Join(os.Args[5:], " "); args {
	case "--version":
		fmt.Println("signal-cli 0.14.6")
	case "link --name Chela":
		fmt.Println(LinkAddress)
		orExit(Link(folder))
		fmt.Println("Associated with: " + Bot)
	case "--account " + Bot + " jsonRpc --receive-mode manual --ignore-stories":
		if _, err := os.Stat(filepath.Join(folder, "unlinked")); err == nil {
			orExit(errors.New("user " + Bot + " is not registered"))
		}
		serveInput(address, folder)
	default:
		orExit(errors.New("signal-cli: error: unrecognized arguments: " + args))
	}
	os.Exit(0)
}

func orExit(err error) {
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func exchange(method, address string, body []byte) []byte {
	request, err := http.NewRequest(method, address, bytes.NewReader(body))
	orExit(err)
	request.Header.Set("Content-Type", "application/json")
	response, err := http.DefaultClient.Do(request)
	orExit(err)
	defer func() { _ = response.Body.Close() }()
	answer, err := io.ReadAll(response.Body)
	orExit(err)
	return answer
}

func serveInput(address, folder string) {
	for input := bufio.NewReader(os.Stdin); ; {
		line, err := input.ReadBytes('\n')
		if err != nil {
			return
		}
		var call request
		orExit(json.Unmarshal(line, &call))
		if call.Method == "subscribeReceive" {
			fmt.Printf(`{"jsonrpc":"2.0","result":0,"id":%s}`+"\n", call.ID)
			go receive(address, folder)
		} else {
			fmt.Printf("%s\n", exchange(http.MethodPost, address+"/api/v1/rpc", line))
		}
	}
}

// receive writes each event out, after which Signal no longer has it.
func receive(address, folder string) {
	for {
		var next delivery
		orExit(json.Unmarshal(exchange(http.MethodGet, address+"/signal/next", nil), &next))
		for id, data := range next.Files {
			if path := filepath.Join(folder, "attachments", id); bytes.Contains(next.Event, []byte(id)) {
				orExit(errors.Join(os.WriteFile(path+".part", data, 0o600), os.Rename(path+".part", path)))
			}
		}
		fmt.Printf(`{"jsonrpc":"2.0","method":"receive","params":{"subscription":0,"result":%s}}`+"\n", next.Event)
		exchange(http.MethodPost, address+"/signal/taken", next.Event)
	}
}
