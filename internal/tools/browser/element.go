package browser

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/chromedp/cdproto/cdp"
	"github.com/chromedp/cdproto/dom"
	"github.com/chromedp/cdproto/runtime"

	"github.com/chela-agent/chela/internal/base/codec"
)

// A node is a place in a page. Its id has meaning in only one document of one process.
type node struct {
	in       *tab
	document int
	id       cdp.BackendNodeID
}

// refs name the nodes of a tab. No name is used twice, so an old one cannot come to
// mean another element.
type refs struct {
	document, count int
	nodes           map[string]node
	names           map[node]string
}

func (t *tab) ref(n node) string {
	r := &t.refs
	if document := t.state().documents; r.nodes == nil || r.document != document {
		r.document, r.nodes, r.names = document, map[string]node{}, map[node]string{}
	}
	if r.names[n] == "" {
		r.count++
		r.names[n] = fmt.Sprint("e", r.count)
		r.nodes[r.names[n]] = n
	}
	return r.names[n]
}

// An element is an object of a page that scripts can be called on.
type element struct {
	in     *tab
	object runtime.RemoteObjectID
}

var errStale = errors.New("that ref is not on the page any more; take a new snapshot")

func (c *call) element(ctx context.Context, ref, selector string) (element, error) {
	if ref == "" {
		return c.query(ctx, selector)
	}
	n, ok := c.tab.refs.nodes[strings.TrimPrefix(strings.Trim(ref, "[]@"), "ref=")]
	if !ok || n.in.ctx.Err() != nil || n.document != n.in.state().documents {
		return element{}, errStale
	}
	resolved, err := cdp.Call(ctx, n.in.session, dom.ResolveNode, dom.ResolveNodeParams{BackendNodeID: n.id})
	if err != nil {
		return element{}, errStale
	}
	e := element{n.in, resolved.Object.ObjectID}
	if connected, err := e.call(ctx, `function () { return this.isConnected }`); err != nil || string(connected) != "true" {
		return e, errStale
	}
	return e, nil
}

func (c *call) query(ctx context.Context, selector string) (element, error) {
	if selector == "" {
		return element{}, errors.New("say which element, with a ref from a snapshot")
	}
	quoted, err := codec.Marshal(selector)
	if err != nil {
		return element{}, err
	}
	found, err := cdp.Call(ctx, c.tab.session, runtime.Evaluate, runtime.EvaluateParams{Expression: "document.querySelector(" + string(quoted) + ")"})
	if err != nil {
		return element{}, err
	}
	if found.ExceptionDetails != nil || found.Result.ObjectID == "" {
		return element{}, errors.New("the selector matches nothing; use a ref from a snapshot")
	}
	return element{c.tab, found.Result.ObjectID}, nil
}

// call runs a function with the element as this. What it throws is the error.
func (e element) call(ctx context.Context, function string, args ...any) (codec.Raw, error) {
	params := runtime.CallFunctionOnParams{
		FunctionDeclaration: function, ObjectID: e.object, ReturnByValue: new(true), AwaitPromise: new(true), UserGesture: new(true),
	}
	for _, arg := range args {
		value, err := codec.Marshal(arg)
		if err != nil {
			return nil, err
		}
		params.Arguments = append(params.Arguments, &runtime.CallArgument{Value: value})
	}
	outcome, err := cdp.Call(ctx, e.in.session, runtime.CallFunctionOn, params)
	if err != nil {
		return nil, err
	}
	if outcome.ExceptionDetails != nil {
		return nil, errors.New(strings.TrimPrefix(thrown(outcome.ExceptionDetails), "Error: "))
	}
	return outcome.Result.Value, nil
}

// reachable scrolls to an element, and throws if a click would land on another.
const reachable = `async function () {
	this.scrollIntoView({block: 'center', inline: 'center', behavior: 'instant'})
	await new Promise(done => { requestAnimationFrame(() => requestAnimationFrame(done)); setTimeout(done, 200) })
	const box = this.getClientRects()[0]
	if (!box) throw Error('the element is hidden; take a new snapshot')
	if (this.disabled) throw Error('the element is disabled')
	const hit = this.getRootNode().elementFromPoint(box.x + box.width / 2, box.y + box.height / 2)
	if (hit && !this.contains(hit) && !hit.contains(this) && hit.closest('label')?.control !== this)
		throw Error('the element is covered by ' + JSON.stringify(hit.innerText?.slice(0, 80) || hit.localName) + '; close that first')
}`

// centre returns the point at which a mouse reaches the element.
func (e element) centre(ctx context.Context) (x, y float64, err error) {
	if _, err := e.call(ctx, reachable); err != nil {
		return 0, 0, err
	}
	return e.place(ctx)
}

// place returns where the element's centre is now, in or out of sight.
func (e element) place(ctx context.Context) (x, y float64, err error) {
	shape, err := cdp.Call(ctx, e.in.session, dom.GetContentQuads, dom.GetContentQuadsParams{ObjectID: e.object})
	if err != nil || len(shape.Quads) == 0 {
		return 0, 0, errors.Join(errors.New("the element has no place on the page; use another"), err)
	}
	q := shape.Quads[0]
	return (q[0] + q[4]) / 2, (q[1] + q[5]) / 2, nil
}
