package tsgen

import (
	"fmt"
	"io/fs"
	"reflect"
	"strings"

	"github.com/google/jsonschema-go/jsonschema"

	"github.com/chela-agent/chela/internal/extend/mcp"
	"github.com/chela-agent/chela/internal/gateway"
	"github.com/chela-agent/chela/internal/gateway/socket"
	"github.com/chela-agent/chela/internal/llm"
	"github.com/chela-agent/chela/internal/rpc"
	"github.com/chela-agent/chela/internal/safety/budget"
	"github.com/chela-agent/chela/internal/safety/sandbox"
	"github.com/chela-agent/chela/internal/store"
	"github.com/chela-agent/chela/internal/turn"
)

// schema has the keywords of JSON Schema that the config's schema uses.
const schema = `{
  type?: string | string[];
  properties?: { [key: string]: JsonschemaSchema };
  additionalProperties?: JsonschemaSchema | boolean;
  items?: JsonschemaSchema;
  enum?: string[];
  default?: Json;
  writeOnly?: boolean;
  minimum?: number;
  maximum?: number;
}`

// API returns the TypeScript for a table's methods and the socket's events. source is the folder internal.
func API(table rpc.Table, source fs.FS) (string, error) {
	g := New()
	g.Custom[reflect.TypeFor[gateway.Setting]()] = "string | null"
	g.Custom[reflect.TypeFor[jsonschema.Schema]()] = schema
	// These types take no value but their constants. Others, such as turn.Role, are open to the config's own.
	err := g.Enums(source,
		reflect.TypeFor[budget.Kind](), reflect.TypeFor[llm.Role](), reflect.TypeFor[mcp.State](),
		reflect.TypeFor[sandbox.Level](), reflect.TypeFor[store.Verdict](), reflect.TypeFor[turn.Status](),
	)
	if err != nil {
		return "", err
	}

	var text strings.Builder
	text.WriteString("export type Methods = {\n")
	for _, method := range table.Describe() {
		params, result := table[method.Name].Types()
		fmt.Fprintf(&text, "  /** %s */\n  %q: { params: %s; result: %s };\n", method.Summary, method.Name, g.nested(params), g.nested(result))
	}
	text.WriteString("};\n\nexport type Events = {\n")
	for _, event := range socket.EventTypes() {
		fmt.Fprintf(&text, "  %q: %s;\n", event.Name, g.nested(event.Payload))
	}
	text.WriteString("};\n\n")
	declarations, err := g.Declarations()
	return text.String() + declarations, err
}
