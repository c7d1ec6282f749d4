package shell

import (
	"github.com/chela-agent/chela/internal/safety/netguard"
)

// Config configures shell commands.
type Config struct {
	TimeoutSec int    `json:"timeoutSec" min:"1"`
	Sandbox    string `json:"sandbox" enum:"auto,namespaces,landlock,seatbelt,none"`
	// Host "node" sends the owner's commands to a node, and Node is the one for a call that names none.
	Host string `json:"host" enum:"auto,sandbox,gateway,node"`
	Node string `json:"node"`
	// Folders are what the owner's commands get besides the workspace.
	Folders struct {
		Read  []string `json:"read"`
		Write []string `json:"write"`
	} `json:"folders"`
	Network struct {
		AllowHosts  []netguard.HostPattern  `json:"allowHosts"`
		AllowRanges []netguard.AddressRange `json:"allowRanges"`
	} `json:"network"`
	Limits Limits `json:"limits"`
	// Programs are those that the owner is logged in to, by name.
	Programs map[string]Program `json:"programs"`
	// Preview is where the owner opens the servers that commands run.
	Preview struct {
		Port      int    `json:"port" min:"0" max:"65535"`
		PublicURL string `json:"publicUrl" format:"url"`
	} `json:"preview"`
}

// SetDefaults implements [setting.Defaulter].
func (e *Config) SetDefaults() { e.TimeoutSec, e.Sandbox = 1800, "auto" }

// Limits bound one command. Zero lifts a limit, except that on output.
type Limits struct {
	CPUSeconds int   `json:"cpuSeconds" min:"0"`
	Processes  int   `json:"processes" min:"0"`
	MemoryMB   int64 `json:"memoryMb" min:"0" max:"1e9"`
	FileMB     int64 `json:"fileMb" min:"0" max:"1e9"`
	TmpMB      int64 `json:"tmpMb" min:"0" max:"1e9"`
	OutputMB   int   `json:"outputMb" min:"1" max:"60"`
}

// SetDefaults implements [setting.Defaulter].
func (l *Limits) SetDefaults() {
	*l = Limits{CPUSeconds: 1800, Processes: 1024, MemoryMB: 4096, FileMB: 4096, TmpMB: 1024, OutputMB: 8}
}
