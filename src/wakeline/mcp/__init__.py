"""The MCP server that a host starts for each session."""
