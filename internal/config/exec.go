package config

import (
	"fmt"
	"net/netip"
	"strings"

	"github.com/chela-agent/chela/internal/safety/netguard"
)

// Exec configures shell commands.
type Exec struct {
	TimeoutSec int    `json:"timeoutSec" min:"1"`
	Sandbox    string `json:"sandbox" enum:"auto,namespaces,landlock,seatbelt,none"`
	// Folders are what the owner's commands get besides the workspace.
	Folders struct {
		Read  []string `json:"read"`
		Write []string `json:"write"`
	} `json:"folders"`
	Network struct {
		AllowHosts  []HostPattern  `json:"allowHosts"`
		AllowRanges []AddressRange `json:"allowRanges"`
	} `json:"network"`
	Limits ExecLimits `json:"limits"`
}

func (e *Exec) defaults() { e.TimeoutSec, e.Sandbox = 1800, "auto" }

// ExecLimits bound one command. Zero lifts a limit, except that on output.
type ExecLimits struct {
	CPUSeconds int   `json:"cpuSeconds" min:"0"`
	Processes  int   `json:"processes" min:"0"`
	MemoryMB   int64 `json:"memoryMb" min:"0" max:"1e9"`
	FileMB     int64 `json:"fileMb" min:"0" max:"1e9"`
	TmpMB      int64 `json:"tmpMb" min:"0" max:"1e9"`
	OutputMB   int   `json:"outputMb" min:"1" max:"60"`
}

func (l *ExecLimits) defaults() {
	*l = ExecLimits{CPUSeconds: 1800, Processes: 1024, MemoryMB: 4096, FileMB: 4096, TmpMB: 1024, OutputMB: 8}
}

// A HostPattern is a host, "*.example.com" or "*".
type HostPattern string

func (p *HostPattern) check() error {
	if _, ok := netguard.Host(strings.TrimPrefix(string(*p), "*.")); !ok && *p != "*" {
		return fmt.Errorf(`%q is not a host; write it as "example.com" or "*.example.com", with no scheme, port or path`, *p)
	}
	return nil
}

// An AddressRange is an IP address or a range of them in CIDR notation.
type AddressRange string

// Prefix is invalid only for a range that loading would have refused.
func (r AddressRange) Prefix() netip.Prefix {
	if address, err := netip.ParseAddr(string(r)); err == nil {
		return netip.PrefixFrom(address, address.BitLen())
	}
	prefix, _ := netip.ParsePrefix(string(r))
	return prefix
}

func (r *AddressRange) check() error {
	if !r.Prefix().IsValid() {
		return fmt.Errorf(`%q is not an address range; write it as "192.168.1.0/24"`, *r)
	}
	return nil
}
