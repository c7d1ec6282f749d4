# shellcheck shell=bash
# The reference MCP servers and the official TypeScript SDK, unmodified.
export CHELA_TEST_MCP="$TOOLS/mcp-2026.8.31"
if [ ! -e "$CHELA_TEST_MCP/installed" ]; then
	mkdir -p "$CHELA_TEST_MCP"
	npm install --prefix "$CHELA_TEST_MCP" --silent --ignore-scripts --no-audit --no-fund \
		@modelcontextprotocol/server-everything@2026.8.31 @modelcontextprotocol/server-filesystem@2026.8.31 \
		@modelcontextprotocol/sdk@1.32.3
	touch "$CHELA_TEST_MCP/installed"
fi
