package localmodel

import (
	"cmp"
	"strings"
)

// Version is the Ollama that Chela downloads. scripts/needs/ollama.sh reads this line,
// so that the tests run the same one. A new version needs new archives below, and
// must still convert safetensors (see [firstWithoutConversion]).
const Version = "0.24.0"

const releases = "https://github.com/ollama/ollama/releases/download"

// An archive is one platform's file in the release.
type archive struct {
	name, sha256 string
	size         int64
	// program is the path of Ollama inside the archive.
	program string
	// loader is the part of glibc that starts the program on Linux.
	loader string
	// unpacked is the room to allow for its files, and cuda the room for the CUDA
	// libraries on top of that.
	unpacked, cuda int64
}

var darwinArchive = archive{
	name: "ollama-darwin.tgz", size: 133_395_504, program: "ollama", unpacked: 600e6,
	sha256: "e6d5e8b4bc0cb2a35ff7901c58d81ca2170403a819c4726f58798155fa682e38",
}

// archives are keyed by GOOS/GOARCH.
var archives = map[string]archive{
	"darwin/amd64": darwinArchive,
	"darwin/arm64": darwinArchive,
	"linux/amd64": {
		name: "ollama-linux-amd64.tar.zst", size: 1_198_635_318, program: "bin/ollama", unpacked: 200e6, cuda: 4e9,
		sha256: "15c5f8d66ba06e0d3b4719df8868612dbd66e14e82760929bb3552e1657cdcdb",
		loader: "/lib64/ld-linux-x86-64.so.2",
	},
	"linux/arm64": {
		name: "ollama-linux-arm64.tar.zst", size: 1_323_731_537, program: "bin/ollama", unpacked: 200e6, cuda: 4e9,
		sha256: "6e9a3ce5f64e93312902e39c420ec336255f078a368ca25e99b339d08a6dfa4b",
		loader: "/lib/ld-linux-aarch64.so.1",
	},
}

func (s *Server) archiveURL(a archive) string {
	return strings.TrimRight(cmp.Or(s.Mirror, releases), "/") + "/v" + Version + "/" + a.name
}
