package nodes

import (
	"bytes"
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"path"
	"strings"

	"github.com/chela-agent/chela/internal/base/textfile"
	"github.com/chela-agent/chela/internal/llm"
	"github.com/chela-agent/chela/internal/machine/wire"
	"github.com/chela-agent/chela/internal/tool"
	"github.com/chela-agent/chela/internal/tools/handover"
	"github.com/chela-agent/chela/internal/turn"
)

// maxEntries is how much of a folder is listed.
const maxEntries = 1000

func (s *Tools) planFile(t *turn.Turn, args toolArgs) (*plan, error) {
	if strings.TrimSpace(args.Path) == "" {
		return nil, errors.New("give the path on the node; describe shows its folders")
	}
	p, err := s.newPlan(t, args.Node, wire.Fetch, args.Timeout)
	if err := cmp.Or(needTool(t, "read", "reading a node's files"), err); err != nil {
		return nil, err
	}
	p.Params, p.action = wire.PathParams{Path: args.Path, MaxBytes: wire.MaxFileBytes}, fmt.Sprintf("read %q on %s", args.Path, p.where())
	// OpenClaw's node hands out any file, so there each one is asked about.
	if p.node.Policy != nil {
		p.asks = never
	}
	p.present = func(ctx context.Context, payload []byte) (string, error) {
		var file wire.File
		switch err := p.decode(payload, &file); {
		case err != nil:
			return "", err
		case file.Code == wire.IsFolder && args.action() == "read":
			return s.listFolder(ctx, t, *p, args.Path)
		case !file.OK:
			return "", p.failure(cmp.Or(file.Message, file.Code))
		case file.Size != len(file.Data) || file.SHA256 != "" && file.SHA256 != fmt.Sprintf("%x", sha256.Sum256(file.Data)):
			return "", errors.New("the file did not arrive whole; fetch it again")
		case args.action() == "fetch":
			return s.save(ctx, t, baseName(args.Path), file.Data, args.Send)
		}
		return show(ctx, file.Data)
	}
	return p, nil
}

func (s *Tools) listFolder(ctx context.Context, t *turn.Turn, p plan, dir string) (string, error) {
	p.Command, p.Params = wire.List, wire.PathParams{Path: dir, MaxEntries: maxEntries}
	payload, err := s.invoke(ctx, t, &p)
	if err != nil {
		return "", err
	}
	var listing wire.Listing
	if err := p.decode(payload, &listing); err != nil {
		return "", err
	} else if !listing.OK {
		return "", p.failure(cmp.Or(listing.Message, listing.Code))
	}
	var lines []string
	for _, e := range listing.Entries {
		if e.IsDir {
			lines = append(lines, e.Name+"/")
		} else {
			lines = append(lines, fmt.Sprintf("%s (%d bytes)", e.Name, e.Size))
		}
	}
	if listing.Truncated {
		lines = append(lines, fmt.Sprintf("[The folder has more than these %d entries.]", len(lines)))
	}
	return cmp.Or(strings.Join(lines, "\n"), "The folder is empty."), nil
}

// show gives the model a file that is a picture or text.
func show(ctx context.Context, data []byte) (string, error) {
	if image, err := llm.NewImage(data); err == nil {
		return "The picture is attached.", tool.Attach(ctx, image)
	}
	text := textfile.Decode(data)
	if strings.Contains(text, "\x00") || bytes.HasPrefix(data, []byte("%PDF-")) {
		return "", errors.New("the file is not text; fetch it, and then read the copy")
	}
	return cmp.Or(text, "The file is empty."), nil
}

// baseName names the copy of a file from any system. A hidden name could be that of a setting.
func baseName(given string) string {
	return cmp.Or(strings.TrimLeft(path.Base(strings.ReplaceAll(given, `\`, "/")), "./"), "file")
}

// save keeps a file where everything counts as outside text.
func (s *Tools) save(ctx context.Context, t *turn.Turn, name string, data []byte, send bool) (string, error) {
	_, told, err := s.files.Give(ctx, t, handover.File{Path: "downloads/" + name, Data: data, Reuse: true, Keep: !send})
	return told, err
}
