"""Tools from the MCP servers that the operator names. The SDK is slow to import, so only `connection` imports it."""
