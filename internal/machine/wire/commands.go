package wire

// The commands that Chela has a use of its own for.
const (
	Run      = "system.run"
	Notify   = "system.notify"
	Fetch    = "file.fetch"
	List     = "dir.list"
	Photo    = "camera.snap"
	Clip     = "camera.clip"
	Snapshot = "screen.snapshot"
	Record   = "screen.record"
	Locate   = "location.get"
)

// MaxFileBytes is the largest file that fits a frame.
const MaxFileBytes = 16 << 20

// IsFolder is the code of a [Fetch] that has found a folder.
const IsFolder = "IS_DIRECTORY"

// The parameters and payloads of the commands.
type (
	// RunParams has a program with its arguments. `chela node` takes Script instead, and picks the shell.
	RunParams struct {
		Args      []string          `json:"command,omitempty"`
		Script    string            `json:"rawCommand,omitzero"`
		Dir       string            `json:"cwd,omitzero"`
		Env       map[string]string `json:"env,omitempty"`
		TimeoutMs int64             `json:"timeoutMs"`
	}
	// Ran is how a command has ended. One that was killed, or never started, has no code.
	Ran struct {
		Code      *int   `json:"exitCode,omitzero"`
		TimedOut  bool   `json:"timedOut"`
		Success   bool   `json:"success"`
		Stdout    string `json:"stdout"`
		Stderr    string `json:"stderr"`
		Error     string `json:"error,omitzero"`
		Truncated bool   `json:"truncated"`
	}
	// Notification is the parameters of [Notify].
	Notification struct {
		Title string `json:"title"`
		Body  string `json:"body"`
	}
	// PathParams are those of [Fetch] and [List].
	PathParams struct {
		Path       string `json:"path"`
		MaxBytes   int64  `json:"maxBytes,omitzero"`
		MaxEntries int    `json:"maxEntries,omitzero"`
	}
	// FileStatus starts the payloads of both, which report their own failures.
	FileStatus struct {
		OK      bool   `json:"ok"`
		Code    string `json:"code,omitzero"`
		Message string `json:"message,omitzero"`
	}
	// File is the payload of [Fetch].
	File struct {
		FileStatus
		Size   int    `json:"size"`
		Data   []byte `json:"base64"`
		SHA256 string `json:"sha256"`
	}
	// Listing is the payload of [List].
	Listing struct {
		FileStatus
		Entries   []Entry `json:"entries"`
		Truncated bool    `json:"truncated"`
	}
	// An Entry is a file or a folder.
	Entry struct {
		Name  string `json:"name"`
		Size  int64  `json:"size"`
		IsDir bool   `json:"isDir"`
	}
	// CaptureParams are those of the camera and the screen.
	CaptureParams struct {
		Facing     string `json:"facing,omitzero"`
		Format     string `json:"format,omitzero"`
		MaxWidth   int    `json:"maxWidth,omitzero"`
		DurationMs int64  `json:"durationMs,omitzero"`
		Audio      *bool  `json:"includeAudio,omitzero"`
	}
	// A Capture is a picture or a video.
	Capture struct {
		Format string `json:"format"`
		Data   []byte `json:"base64"`
	}
)
