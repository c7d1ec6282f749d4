package browser

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/chromedp/cdproto/accessibility"
	"github.com/chromedp/cdproto/cdp"
	"github.com/chromedp/cdproto/dom"
	"github.com/chromedp/cdproto/domsnapshot"
	"github.com/chromedp/cdproto/target"

	"github.com/chela-agent/chela/internal/base/codec"
)

const (
	maxFrames    = 20
	maxLinkBytes = 300
)

// Roles by what the outline does with them.
var (
	controls = strings.Fields("button link textbox searchbox combobox listbox checkbox radio switch slider spinbutton tab menuitem menuitemcheckbox menuitemradio treeitem")
	// leaves are the roles whose children only repeat their value.
	leaves   = strings.Fields("textbox searchbox slider spinbutton Date DateTime InputTime")
	skipped  = strings.Fields("InlineTextBox LineBreak ListMarker")
	wrappers = strings.Fields("none generic group paragraph LabelText Legend MenuListPopup rowgroup strong emphasis code time superscript subscript")
	states   = strings.Fields("checked pressed selected expanded disabled required")
)

// An outline is a page's accessibility tree as text, one node a line.
type outline struct {
	*call
	text   strings.Builder
	frames int
}

// A tree is the nodes of one frame.
type tree struct {
	in        *tab
	document  int
	nodes     map[accessibility.NodeID]*accessibility.Node
	clickable map[cdp.BackendNodeID]bool
}

func (c *call) snapshot(ctx context.Context) (string, error) {
	var top cdp.BackendNodeID
	if c.Action == "snapshot" && c.Selector != "" {
		e, err := c.query(ctx, c.Selector)
		if err != nil {
			return "", err
		}
		described, err := cdp.Call(ctx, c.tab.session, dom.DescribeNode, dom.DescribeNodeParams{ObjectID: e.object})
		if err != nil {
			return "", err
		}
		top = described.Node.BackendNodeID
	}
	o, clickable := &outline{call: c}, clickables(ctx, c.tab)
	err := o.frame(ctx, tree{in: c.tab, clickable: clickable}, "", top, 0)
	return cmp.Or(o.text.String(), "(empty)\n"), err
}

// clickables finds what listens for clicks, which on many sites has no role. Without
// them the outline is still of use.
func clickables(ctx context.Context, in *tab) map[cdp.BackendNodeID]bool {
	found := map[cdp.BackendNodeID]bool{}
	captured, _ := cdp.Call(ctx, in.session, domsnapshot.CaptureSnapshot, domsnapshot.CaptureSnapshotParams{ComputedStyles: []string{}})
	for _, document := range captured.Documents {
		if nodes := document.Nodes; nodes.IsClickable != nil {
			for _, i := range nodes.IsClickable.Index {
				found[nodes.BackendNodeID[i]] = true
			}
		}
	}
	return found
}

// frame writes a frame from the node top down, or all of it for 0.
func (o *outline) frame(ctx context.Context, t tree, id cdp.FrameID, top cdp.BackendNodeID, depth int) error {
	t.document, t.nodes = t.in.state().documents, map[accessibility.NodeID]*accessibility.Node{}
	full, err := cdp.Call(ctx, t.in.session, accessibility.GetFullAXTree, accessibility.GetFullAXTreeParams{FrameID: id})
	for _, n := range full.Nodes {
		t.nodes[n.NodeID] = n
	}
	if i := slices.IndexFunc(full.Nodes, func(n *accessibility.Node) bool { return top == 0 || n.BackendDOMNodeID == top }); i >= 0 {
		o.node(ctx, t, full.Nodes[i], "", depth)
	}
	return err
}

// node writes a node and its children. said is the name that stands above it.
func (o *outline) node(ctx context.Context, t tree, n *accessibility.Node, said string, depth int) {
	role, name := plain(n.Role), strings.Join(strings.Fields(plain(n.Name)), " ")
	control := slices.Contains(controls, role) || role != "RootWebArea" && role != "option" && role != "LabelText" &&
		(property(n, "focusable") == "true" || t.clickable[n.BackendDOMNodeID])
	switch {
	case slices.Contains(skipped, role):
		return
	case n.Ignored || role == "RootWebArea" || !control && strings.HasPrefix(role, "LayoutTable"):
	case role == "StaticText":
		if !strings.Contains(said, name) && !o.Interactive {
			o.line(depth, "text: "+name)
		}
		return
	case control || !o.Interactive && (name != "" || !slices.Contains(wrappers, role)):
		line := strings.ToLower(role)
		if name != "" {
			line += fmt.Sprintf(" %q", name)
		}
		if control {
			line += " [ref=" + o.tab.ref(node{t.in, t.document, n.BackendDOMNodeID}) + "]"
		}
		o.line(depth, line+details(n, role))
		if slices.Contains(leaves, role) {
			return
		}
		said, depth = name, depth+1
	}
	if strings.HasPrefix(role, "Iframe") && !n.Ignored && o.inner(ctx, t, n, depth) != nil {
		o.line(depth, "(the frame cannot be read)")
	}
	for _, id := range n.ChildIDs {
		if child := t.nodes[id]; child != nil {
			o.node(ctx, t, child, said, depth)
		}
	}
}

// inner writes the page in a frame. One from another site has a process of its own.
func (o *outline) inner(ctx context.Context, t tree, owner *accessibility.Node, depth int) error {
	o.frames++
	if o.frames > maxFrames {
		return fmt.Errorf("the page has more than %d frames", maxFrames)
	}
	described, err := cdp.Call(ctx, t.in.session, dom.DescribeNode, dom.DescribeNodeParams{BackendNodeID: owner.BackendDOMNodeID})
	if err != nil {
		return err
	}
	id := described.Node.FrameID
	if described.Node.ContentDocument == nil {
		if t.in, err = o.attach(ctx, target.ID(id)); err != nil {
			return err
		}
		t.clickable = clickables(ctx, t.in)
	}
	return o.frame(ctx, t, id, 0, depth)
}

func (o *outline) line(depth int, text string) {
	o.text.WriteString(strings.Repeat("  ", min(depth, 12)) + "- " + text + "\n")
}

func details(n *accessibility.Node, role string) (text string) {
	for _, state := range states {
		if value := property(n, state); value == "true" {
			text += " [" + state + "]"
		} else if value == "mixed" {
			text += " [" + state + "=mixed]"
		}
	}
	if value := plain(n.Value); value != "" {
		// An address that the model typed must not pass for one that the page gave.
		text += strings.ReplaceAll(fmt.Sprintf(": %q", value), "://", `:\/\/`)
	}
	if address := property(n, "url"); role == "link" && strings.HasPrefix(address, "http") && len(address) <= maxLinkBytes {
		text += " " + address
	}
	return text
}

func property(n *accessibility.Node, name string) string {
	for _, p := range n.Properties {
		if string(p.Name) == name {
			return plain(p.Value)
		}
	}
	return ""
}

func plain(v *accessibility.Value) (text string) {
	if v != nil && codec.Unmarshal(v.Value, &text) != nil {
		return string(v.Value)
	}
	return text
}
